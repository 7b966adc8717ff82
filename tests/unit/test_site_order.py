"""What site.yml runs, and in which order, on recorded hosts."""

import json

import pytest
import recorded_run
from builders import host, memory

from plugins.module_utils.host import declared

ONE_HOST = ["slurm_controller", "gpu_nodes"]


def site(directory, *options, playbook="site.yml", answers=None, **variables):
    hosts = [host("box", 11, ONE_HOST, **{name: variables[name] for name in variables.keys() & {"scratch_devices"}})]
    run = recorded_run.run(directory, playbook, hosts, *options, stored=memory(), variables=variables, answers=answers)
    assert run.status == 0, run.text
    return run


def own_role(directory, name):
    (directory / name / "tasks").mkdir(parents=True)
    (directory / name / "tasks/main.yml").write_text("- ansible.builtin.ping:\n")
    return [str(directory / name)]


def test_the_operators_roles_run_before_between_and_after_ours(tmp_path):
    points = ("first", "before_users", "before_slurm", "last")
    run = site(tmp_path, **{f"railyard_roles_{point}": own_role(tmp_path, point) for point in points})
    order = [role.rpartition("/")[2] for role in run.roles("box")]
    expected = ["preflight", "first", "base", "nccl", "before_users", "users", "before_slurm", "munge", "firewall"]
    assert [role for role in order if role in {*expected, "last", "verify"}] == [*expected, "last", "verify"]
    # They may have changed anything that discovery saw.
    assert run.of("box", "discover")[0]["generation"] is None


@pytest.mark.parametrize("options", [("--tags", "slurm"), ("--skip-tags", "gpu,storage,containers,health")])
def test_slurm_gets_the_topology_once_whatever_the_tags(tmp_path, options):
    run = site(tmp_path, *options)
    assert (len(run.of("box", "fabric")), "rdma" in run.roles("box")) == (1, False)


def test_containers_wait_for_a_scratch_space_that_waits_for_jobs(tmp_path):
    answers = {"ensure in scratch": {"pending": ["start railyard-scratch"]}}
    run = site(tmp_path, "--tags", "storage,containers", answers=answers, scratch_devices=["/dev/disk/by-id/a"])
    assert not {"enroot", "pyxis"} & set(run.roles("box"))
    assert "Pending: box, until no job runs there: start railyard-scratch" in run.text


def test_the_shortcut_is_taken_only_in_railyards_own_playbooks_and_can_be_turned_off(tmp_path):
    first = site(tmp_path, "--tags", "base")
    holding = {"discover": {"holding": [call["declaration"]["digest"] for call in first.of("box")]}}
    own_play = [{"hosts": "all", "gather_facts": False, "roles": ["railyard.gpu.base"]}]
    assert site(tmp_path, "--tags", "base", answers=holding).of("box") == []
    for run in (
        site(tmp_path, playbook=own_play, answers=holding),
        site(tmp_path, "--tags", "base", answers=holding, preflight_shortcut=False),
    ):
        assert (len(run.of("box")), run.of("box", "discover")[0]["generation"]) == (len(first.of("box")), None)


@pytest.mark.parametrize(("generation", "is_run"), [("now", True), ("later", False), (None, False)])
def test_discovery_runs_no_command_of_a_declaration_that_is_out_of_date(tmp_path, monkeypatch, generation, is_run):
    monkeypatch.setattr(declared, "DECLARED", tmp_path)
    probe = {"run": ["true"], "unless": ["touch", str(tmp_path / "asked")], "stamp": None}
    empty = ("files", "services", "downloads", "components", "packages", "debs", "holds", "kernel_modules")
    declaration = {"digest": "d", "tags": [], "generation": "now"}
    params = {key: [] for key in empty} | {"commands": [probe], "declaration": declaration}
    (tmp_path / "task.json").write_text(json.dumps(params))
    module = type("Module", (), {"check_mode": False})()
    unchanged = declared.unchanged_declarations(module, generation, ["all"])
    assert (unchanged == ["d"], (tmp_path / "asked").exists(), module.check_mode) == (is_run, is_run, False)
