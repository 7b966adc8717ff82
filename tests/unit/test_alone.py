"""Hosts in no cluster: the planner's decisions, and what the real roles ask of such a host."""

import pytest
import recorded_run
from builders import bare_host, controller, host, memory, settings

from plugins.plugin_utils import alone
from plugins.plugin_utils.planning.inputs import Inputs

CLUSTER = {"slurm_controller": ["ctl"], "gpu_nodes": ["gpu01"]}
CONTAINERS = ["container_toolkit", "enroot"]
LUSTRE = [{"path": "/l", "type": "lustre", "source": "10.0.0.1@tcp:/s"}]


def planned(member, *roles, **variables):
    inputs = Inputs({}, settings(**variables), [member], {}, None, roles={"preflight", *roles})
    return alone.make_plan(inputs)


def virtual_machine(**variables):
    """Discovery finds no GPU on it, and so no fault of the driver."""
    builder = bare_host(gpus=0, adapters=0, groups=[], machine={"virtual": True}, **variables)
    builder.driver_error = None
    return builder


def play(*roles, **keywords):
    return [{"hosts": "all", "gather_facts": False, "roles": [f"railyard.gpu.{role}" for role in roles], **keywords}]


@pytest.mark.parametrize(
    ("groups", "hosts", "roles", "is_alone"),
    [
        ({}, ["box"], ["preflight", "nvidia"], True),
        ({"gpu_nodes": ["box"]}, ["box"], ["nccl"], True),
        (CLUSTER, ["box"], ["nvidia"], True),
        (CLUSTER, ["box", "gpu01"], ["nvidia"], False),
        (CLUSTER, ["gpu01"], ["image"], True),
        ({}, ["box"], ["nvidia", "users"], False),
        ({}, ["box"], ["preflight"], False),
        ({}, ["box"], ["upgrade"], False),
    ],
)
def test_which_plays_need_no_cluster(groups, hosts, roles, is_alone):
    assert alone.applies(groups, hosts, roles) == is_alone


def test_slurms_version_is_no_reason_to_refuse_a_driver():
    result = planned(bare_host(groups=[], machine={"os_version": "12"}), "nvidia")
    assert "nvidia" not in result["refusals"]["gpu01"]
    assert result["host_plans"]["gpu01"]["nvidia"]["installing"]


def test_a_wish_that_only_the_driver_cannot_meet_refuses_no_other_role():
    result = planned(bare_host(groups=[], storage_mounts=LUSTRE, nvidia_driver_branch=470), "lustre")
    refusals = result["refusals"]["gpu01"]
    assert ("nvidia" in refusals, refusals.keys() & {"preflight", "lustre", "enroot"}) == (True, set())
    assert "nvidia" not in " ".join(result["notices"] + result["fetches"]).lower()


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (host("gpu01", 11, [], state={"cluster_id": "theirs"}), "belongs to a Railyard cluster"),
        (host("gpu01", 11, [], machine={"os": "rocky"}), "is not supported"),
        (host("gpu01", 11, [], nvidia_nvlink_domain="rack1"), "Only a cluster keeps the list"),
        (bare_host(groups=[], stack={"has_nvidia_smi": True}), "driver does not answer"),
    ],
)
def test_what_is_refused_outside_a_cluster(member, cause):
    (line,) = alone.refused_hosts(planned(member, "nvidia"), {"preflight", "nvidia"}, ["gpu01"])
    assert cause in line


def test_a_role_with_nothing_to_do_says_so():
    notices = " ".join(planned(host("box", 11, [], gpus=0), "nvidia", "docker")["notices"])
    assert "It has no NVIDIA GPU, so nvidia will do nothing" in notices
    assert "Set docker_enabled: true" in notices


def test_one_role_does_not_turn_off_what_another_play_turned_on():
    member = host("box", 11, [], enroot_enabled=True, stack={"own_packages": ["docker.io"]})
    by_enroot, by_docker = (planned(member, role)["host_plans"]["box"] for role in ("enroot", "docker"))
    assert by_enroot["container_toolkit"]["turned_off"] is None
    assert {"name": "docker.service", "state": "stopped"} in by_docker["container_toolkit"]["turned_off"]["services"]


@pytest.mark.parametrize("model", ["h100", "b200"])
def test_an_image_is_planned_for_hardware_that_its_host_lacks(model):
    result = planned(virtual_machine(railyard_image_gpu_model=model), "image")
    plans = result["host_plans"]["gpu01"]
    assert {"slurmd", "munge", "chrony", *plans["cuda"]["packages"], "rdma-core"} <= set(plans["image"]["packages"])
    assert (plans["nvidia"]["driver"]["origin"], plans["nvidia"]["loads_driver"]) == ("nvidia", False)
    assert bool(plans["nvidia"]["fabric_packages"]) == (model == "b200")


@pytest.mark.parametrize(("model", "fix"), [(None, "Name the nodes' GPU"), ("h1000", "Choose from a100, b200")])
def test_an_image_needs_a_known_gpu(model, fix):
    result = planned(virtual_machine(railyard_image_gpu_model=model), "image")
    assert fix in result["refusals"]["gpu01"]["preflight"]


def test_three_roles_discover_once_install_once_and_bring_no_slurm(tmp_path):
    before, after = bare_host(groups=[], machine={"nvswitches": 4}), host("gpu01", 11, [], machine={"nvswitches": 4})
    run = recorded_run.run(tmp_path, play("rdma", "nvidia", "nccl", "enroot"), [before], later=[after])
    assert run.status == 0, run.text
    assert run.roles("gpu01") == ["preflight", "rdma", "repositories", "nvidia", "topology", "nccl", *CONTAINERS]
    assert run.packages("gpu01").count("rdma-core") == 1
    assert not [name for name in run.packages("gpu01") if "slurm" in name or name == "munge"]
    assert (run.text.count("Discover each host"), run.of("gpu01", "plan")) == (1, [])


def test_a_later_role_can_be_given_variables_of_its_own(tmp_path):
    (plays := play("rdma"))[0]["roles"].append({"role": "railyard.gpu.enroot", "vars": {"enroot_local_dir": "/raid"}})
    run = recorded_run.run(tmp_path, plays, [host("box", 11, [])])
    assert "ENROOT_DATA_PATH /raid/data" in run.files("box")["/etc/enroot/enroot.conf"]["content"], run.text


def test_a_role_that_needs_a_cluster_is_refused_when_a_later_task_includes_it(tmp_path):
    later = [{"ansible.builtin.include_role": {"name": "railyard.gpu.users"}}]
    run = recorded_run.run(tmp_path, play("scratch", tasks=later), [host("box", 11, [])])
    assert (run.status, "It is in no cluster, which the role users needs" in run.text) == (2, True)


def test_on_a_clusters_node_a_lone_role_still_follows_the_clusters_plan(tmp_path):
    reads = [{"ansible.builtin.debug": {"msg": "Duties: {{ preflight_host.duties | join }}."}}]
    hosts = [controller(), host("gpu01", 11)]
    run = recorded_run.run(tmp_path, play("rdma", tasks=reads), hosts, stored=memory())
    assert (run.status, "Duties: compute." in run.text) == (0, True), run.text


def test_an_image_gets_no_name_key_or_credentials(tmp_path):
    secret = {"enroot_credentials": [{"registry": "a", "login": "b", "password": "sesame", "for_users": True}]}
    variables = {"railyard_image_gpu_model": "h100", **secret}
    run = recorded_run.run(tmp_path, "playbooks/image.yml", [virtual_machine()], variables=variables)
    assert run.status == 0, run.text
    assert {"nvidia-kernel-open-dkms", "slurmd"} <= set(run.packages("gpu01"))
    assert not run.files("gpu01").keys() & {"/etc/hostname", "/etc/railyard/hosts", "/etc/railyard/cluster-id"}
    assert ("sesame" in repr(run.calls), run.of("gpu01", "nvidia_driver")) == (False, [])


def test_an_image_is_never_made_of_a_whole_inventory(tmp_path):
    run = recorded_run.run(tmp_path, "playbooks/image.yml", [controller(), host("gpu01", 11)])
    assert (run.status, run.calls) == (2, [])


def test_an_empty_variable_means_its_default_in_anybodys_play(tmp_path):
    run = recorded_run.run(tmp_path, play("rdma"), [host("box", 11, [])], variables={"rdma_opensm": None})
    assert (run.status, "rdma-core" in run.packages("box")) == (0, True), run.text


@pytest.mark.parametrize(("timeout", "is_refused"), [(None, False), ("soon", True)])
def test_a_playbooks_own_variables_are_checked_and_may_be_empty(tmp_path, timeout, is_refused):
    variables = {"remove_nodes_names": "gpu01", "remove_nodes_timeout": timeout}
    hosts, answers = [controller(), host("gpu01", 11)], {"slurm_leaving": {"failed": True, "msg": "far enough"}}
    run = recorded_run.run(
        tmp_path, "playbooks/remove_nodes.yml", hosts, stored=memory(), variables=variables, answers=answers
    )
    assert ("remove_nodes_timeout" in run.text, "far enough" in run.text) == (is_refused, not is_refused), run.text
