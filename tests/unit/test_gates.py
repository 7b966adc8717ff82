"""The gates before a change that could cost a job, and who may lift a drain."""

import pytest
from builders import controller, gpu_nodes, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.scheduler import drains
from plugins.module_utils.slurm import config, config_checks, hostlist, install, node_trial, safety
from plugins.module_utils.slurm.commands import Job

JOBS = [Job("user", "", ("gpu",))]
EVERYTHING = {"tags": ["all"], "skipped": []}


def rendered(nodes, **variables):
    planned = plan([controller(), *nodes], **variables)
    return config.render({node["name"]: node for node in planned["nodes"]}, planned["slurm"])


def moved():
    nodes = gpu_nodes(2)
    nodes[1].status["addresses"] = {"192.0.2.99": "eno1"}
    return nodes


@pytest.mark.parametrize(
    ("nodes", "harm"),
    [
        (gpu_nodes(1), "be removed"),
        (moved(), "get another address"),
        (gpu_nodes(2, slurm_reserved_cores=2), "get other resources"),
    ],
)
def test_a_busy_node_stays_as_it_is(nodes, harm):
    before, after = rendered(gpu_nodes(2))["slurm.conf"], rendered(nodes)["slurm.conf"]
    assert safety.threats_to_jobs(before, after, JOBS, {"gpu02"}) == [f"jobs still run on gpu02, which would {harm}"]
    assert safety.threats_to_jobs(before, after, JOBS, set()) == []
    assert safety.threats_to_any_job(before, after)


def test_growth_and_weights_threaten_no_job():
    before = rendered(gpu_nodes(2))["slurm.conf"]
    after = rendered(gpu_nodes(3, slurm_node={"Weight": 5}), slurm_conf={"MaxArraySize": 9})["slurm.conf"]
    assert safety.threats_to_any_job(before, after) == []


def test_new_settings_are_tried_on_the_nodes_and_a_new_node_is_not():
    before = rendered(gpu_nodes(2))
    assert not node_trial.is_needed(before, rendered(gpu_nodes(3)))
    assert node_trial.is_needed(before, rendered(gpu_nodes(2), slurm_cgroup_conf={"CgroupPlugin": "cgroup/v2"}))
    assert node_trial.is_needed(before, rendered(gpu_nodes(2), slurm_conf={"TaskProlog": "/missing"}))


def test_a_required_spank_plugin_must_exist(tmp_path):
    (tmp_path / "here.so").touch()
    lines = ["required here.so a=1", f"required {tmp_path}/here.so", "optional x.so", "# required y.so", " required /z"]
    assert config_checks.missing_spank_plugins("\n".join(lines), [tmp_path]) == ["/z"]


@pytest.mark.parametrize(
    ("files", "advice"), [({}, "rm -r"), ({"job_state": ""}, "rm -r"), ({"job_state.old": "jobs"}, "cp -p")]
)
def test_slurmctld_is_not_started_without_its_queue(tmp_path, files, advice):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(Refusal, match=advice):
        install.check_saved_queue(tmp_path)
    (tmp_path / "job_state").write_text("jobs")
    install.check_saved_queue(tmp_path)


def test_host_lists():
    names = ["gpu08", "gpu09", "gpu10", "gpu7", "cpu1", "r1n3", "r2n3"]
    assert hostlist.expand("gpu[08-10,7],cpu1,r[1-2]n3") == names


@given(st.sets(st.integers(0, 999), min_size=1))
def test_a_host_list_names_each_of_its_hosts_once(numbers):
    starts, ends = (sorted(n for n in numbers if n + step not in numbers) for step in (-1, 1))
    ranges = ",".join(f"{first:03}-{last:03}" for first, last in zip(starts, ends, strict=True))
    assert hostlist.expand(f"n[{ranges}]") == [f"n{number:03}" for number in sorted(numbers)]


@pytest.mark.parametrize(
    ("reason", "scope", "lifted"),
    [
        (drains.site_reason("It has 7 of 8 GPUs"), {"tags": ["users"], "skipped": []}, True),
        (drains.site_reason(drains.SOFTWARE, ["gpu"]), {"tags": ["users"], "skipped": []}, False),
        (drains.site_reason(drains.SOFTWARE, ["gpu"]), {"tags": ["all"], "skipped": ["gpu"]}, False),
        (drains.site_reason(drains.SOFTWARE, ["gpu", "storage"]), {"tags": ["gpu"], "skipped": []}, False),
        (drains.site_reason(drains.SOFTWARE, ["gpu", "storage"]), EVERYTHING, True),
        (drains.site_reason(drains.SOFTWARE, ["gpu"]), drains.scope_of(["railyard.gpu.users"], ["all"], []), False),
        (drains.site_reason(drains.SOFTWARE, ["nfs"]), drains.scope_of(["railyard.gpu.nfs"], ["all"], []), True),
        (drains.reason_of("remove_nodes", "it is being removed", ""), EVERYTHING, False),
        (drains.reason_of("provision", "it is being deployed again", ""), EVERYTHING, False),
        ("railyard health: Xid 79", EVERYTHING, False),
        ("recabling", EVERYTHING, False),
        # As version 0.1.0 wrote them.
        ("railyard site: it is being removed", EVERYTHING, False),
        ("railyard site: its software is changing", {"tags": ["users"], "skipped": []}, False),
        ("railyard site: its software is changing", EVERYTHING, True),
    ],
)
def test_a_drain_is_lifted_by_its_owner_when_its_cause_is_gone(reason, scope, lifted):
    assert drains.may_lift(reason, scope) == lifted


@given(st.text(max_size=400))
def test_a_newer_cause_keeps_what_was_left_half_done(cause):
    reason = drains.site_reason(cause, replacing=drains.site_reason(drains.SOFTWARE, ["storage"]))
    assert drains.unfinished_parts(reason) == ["storage"]
