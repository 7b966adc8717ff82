import pytest
from builders import controller, gpu_nodes, host, memory, plan

from plugins.module_utils.slurm import config


def problems(result):
    return "\n".join(result["problems"])


def test_a_healthy_cluster_has_no_findings():
    result = plan([controller(), *gpu_nodes(2)])
    assert (result["problems"], result["notices"], result["skipped_hosts"]) == ([], [], {})
    assert result["hosts"]["ctl"]["duties"] == ["controller"]
    assert result["hosts"]["ctl"]["script_kinds"][0] == "login"
    assert result["hosts"]["gpu01"]["restrict_ssh"]


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"gpus": 7}, "7 of 8 GPUs (its peers have 8)"),
        ({"gpus": 0}, "has no GPU"),
        ({"adapters": 7}, "7 of 8 InfiniBand adapters"),
        ({"railyard_expected_gpus": 10}, "8 of 10 GPUs"),
        ({"machine": {"os": "rocky", "os_version": "9"}}, "rocky 9, is not supported"),
        ({"machine": {"os_version": "12"}}, "Slurm 22.05 is outside 23.11 to 26.05"),
        ({"state": {"free_mib": {"/": 9000, "/var": 5}}}, "/var has 5 MiB"),
        ({"state": {"slurm_version": "25.05.1-1"}}, "newer than the controller's 24.11"),
        ({"state": {"slurm_running": True}}, "Railyard did not set up"),
        ({"state": {"foreign_slurm_conf": "/etc/slurm/slurm.conf"}}, "Railyard did not set up"),
        ({"state": {"user_ids": {"slurm": [990, 990]}}}, "uid 64030"),
        ({"railyard_network": "10.0.0.0/8"}, "no IPv4 address in 10.0.0.0/8"),
    ],
)
def test_a_nodes_own_problem_skips_only_that_node(odd, cause):
    result = plan([controller(), *gpu_nodes(1), host("odd", 50, **odd)])
    assert list(result["skipped_hosts"]) == ["odd"]
    assert cause in result["skipped_hosts"]["odd"]
    assert [node["name"] for node in result["nodes"]] == ["ctl", "gpu01"]


def test_a_lone_node_does_not_define_its_own_normal():
    board = plan([controller(), *gpu_nodes(1, gpus=7, machine={"nvswitches": 4})])
    assert "an HGX H100 board has 8" in board["skipped_hosts"]["gpu01"]
    earlier = plan([controller(), *gpu_nodes(1)])
    later = plan([controller(), *gpu_nodes(1, gpus=7)], memory(earlier))
    assert later["drain"] == {"gpu01": "It has 7 of 8 GPUs (it had 8)"}


def test_with_limit_the_peers_come_from_the_records():
    cluster = [controller(), *gpu_nodes(2)]
    result = plan([host("new", 50, gpus=7)], memory(plan(cluster)), outside=cluster)
    assert "7 of 8" in result["skipped_hosts"]["new"]


def test_a_smaller_node_can_be_declared():
    assert not plan([controller(), *gpu_nodes(2), host("small", 50, gpus=4, railyard_expected_gpus=4)])["skipped_hosts"]


def test_a_gpu_that_the_driver_lost_is_named():
    (node,) = gpu_nodes(1)
    node.machine["gpus"][3]["minor"] = None
    assert "sees 7 of 8 GPUs, and not 0000:03:00.0" in plan([controller(), node])["skipped_hosts"]["gpu01"]


def test_lesser_differences_are_warnings():
    result = plan([controller(), *gpu_nodes(2), host("odd", 50, machine={"kernel": "6.1", "memory_mib": 2_000_000})])
    assert not result["skipped_hosts"]
    assert [line[:22] for line in result["notices"]] == ["odd: Its kernel is 6.1", "odd: It has 1953 GiB o"]


@pytest.mark.parametrize(("offset", "skipped"), [([100, 101], True), ([-101, -100], True), ([-500, 500], False)])
def test_clock_skew_is_never_invented_by_a_slow_connection(offset, skipped):
    (node,) = gpu_nodes(1)
    node.clock_offset = offset
    assert ("clock" in plan([controller(), node])["skipped_hosts"].get("gpu01", "")) == skipped


def test_cloned_images_are_not_one_machine_but_two_names_are():
    assert not plan([controller(), *gpu_nodes(2, machine={"machine_id": "cloned"})])["problems"]
    assert "b: It is the same machine as a" in problems(plan([controller(), host("a", 11), host("b", 11)]))
    assert "would both be called a" in problems(plan([controller(), host("a.one", 11), host("A.two", 12)]))


def test_a_recorded_machine_under_a_new_name_is_skipped():
    earlier = plan([controller(), *gpu_nodes(1)])
    assert (
        "on record for gpu01" in plan([controller(), host("renamed", 11)], memory(earlier))["skipped_hosts"]["renamed"]
    )


def test_a_fault_shared_by_most_nodes_stops_the_run_instead_of_draining_them():
    earlier = plan([controller(), *gpu_nodes(3)])
    result = plan([controller(), *gpu_nodes(3, railyard_expected_gpus=9)], memory(earlier))
    assert "would drain 3 of 3 nodes" in problems(result)


def test_a_silent_node_is_named_and_kept_but_not_drained():
    cluster = [controller(), *gpu_nodes(2)]
    result = plan(cluster[:2], memory(plan(cluster)), outside=cluster[2:], silent={"gpu02": "No route to host"})
    assert (result["skipped_hosts"], result["drain"]) == ({"gpu02": "No route to host"}, {})
    assert "gpu02" in result["hosts_table"]


def test_the_controllers_problem_is_everyones():
    assert "ctl: / has 1 MiB" in problems(plan([controller(state={"free_mib": {"/": 1}}), *gpu_nodes(1)]))


def test_secrets_are_never_made_anew_for_a_cluster_that_has_them():
    assert "restore" in problems(plan([controller(), *gpu_nodes(1, state={"cluster_id": "ours"})]))


def test_a_node_of_another_cluster_is_left_alone():
    earlier = plan([controller(), *gpu_nodes(1)])
    result = plan([controller(), *gpu_nodes(1), host("theirs", 50, state={"cluster_id": "other"})], memory(earlier))
    assert "another Railyard cluster" in result["skipped_hosts"]["theirs"]


def test_a_cluster_cannot_be_renamed():
    cluster = [controller(), *gpu_nodes(1)]
    assert "cannot rename" in problems(plan(cluster, memory(plan(cluster)), railyard_cluster_name="other"))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"munge_key": "c2hvcnQ="}, "32 to 1024 bytes"),
        ({"slurm_conf": {"MailProg": "a\nSlurmUser=root"}}, "line break"),
        ({"slurm_partitions": [{"name": "a b"}]}, "cannot be a name"),
        ({"slurm_partitions": [{"name": "a"}, {"name": "a"}]}, "stands twice"),
        ({"slurm_partitions": [{"name": "a", "groups": ["gpu_node"]}]}, "Did you mean gpu_nodes?"),
        ({"slurm_partitions": [{"name": "a", "options": {"MaxTime": 43200}}]}, "YAML reads 12:00:00"),
        ({"slurm_accounts": [{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}]}, "does not descend"),
        ({"slurm_accounts": [{"name": "a", "qos": ["gold"]}]}, "has the QOS"),
        ({"slurm_accounts": [{"name": "a", "users": ["x AdminLevel=Admin"]}]}, "cannot have the user"),
        ({"slurm_qos": [{"name": "a", "max_time": "2h"}]}, "not a time"),
    ],
)
def test_bad_values_stop_the_run(variables, cause):
    assert cause in problems(plan([controller(), *gpu_nodes(1)], **variables))


def test_reservations_must_leave_something():
    assert "nothing for jobs" in problems(plan([controller(), *gpu_nodes(1, slurm_reserved_cores=112)]))
    assert "nothing for jobs" in problems(plan([controller(), *gpu_nodes(1, slurm_reserved_memory_mib=3_000_000)]))


def test_an_operator_without_sudo_is_still_never_locked_out():
    assert plan([controller(), *gpu_nodes(1, state={"sudo_user": None})])["hosts"]["gpu01"]["ssh_admins"] == [
        "ops",
        "root",
    ]


def test_slices_give_the_same_files_as_one_run():
    cluster = [controller(), *gpu_nodes(4)]
    whole = plan(cluster)
    remembered = memory(plan(cluster[:1], outside=cluster[1:]))
    for part in (cluster[3:], cluster[1:3]):
        last = plan(part, remembered, outside=[member for member in cluster if member not in part])
        remembered.nodes |= {node["name"]: node for node in last["nodes"]}
    assert config.render(remembered.nodes, last["slurm"]) == config.render(memory(whole).nodes, whole["slurm"])


def test_a_group_that_lasts_for_one_run_is_not_recorded():
    upgrading = host("gpu01", 11, ["gpu_nodes", "railyard_upgrading", "railyard_rebooting"])
    assert plan([controller(), upgrading])["nodes"] == plan([controller(), host("gpu01", 11)])["nodes"]
