"""site.yml, when an interrupted upgrade has left the kubelets of three control-plane hosts behind."""

from dataclasses import replace

import pytest
import recorded_run
from builders import controller, memory, plan
from test_kubernetes_plan import VERSION, control_plane, created, joined, own, worker

SERVERS = {"kube": 4, "kube2": 5, "kube3": 6}
OLDER = "1.35.8"
CONFIGURE = "Configure containerd and the kubelet"
FAILURE = {"failed": True, "msg": "It did not work."}


def server(name, kubelet=None):
    if kubelet is None:
        return control_plane(name, SERVERS[name])
    serving = joined(kubelet, runs_pods=False, api_version=VERSION, has_etcd_data=True)
    return control_plane(name, SERVERS[name], stack=serving)


def stored():
    return replace(memory(plan([controller(), *map(server, SERVERS), worker()])), kubernetes=created().kubernetes)


def site(tmp_path, kubelet=OLDER, failing=None):
    hosts = [controller(), *(server(name, kubelet) for name in SERVERS), worker(stack=joined(kubelet))]
    answers = {"kubernetes_cluster": {"is_running": False}} | ({failing: FAILURE} if failing else {})
    return recorded_run.run(tmp_path, "site.yml", hosts, "--tags", "kubernetes", stored=stored(), answers=answers)


def steps(run):
    """The host, and what it does."""
    for call in run.calls:
        if call["arguments"].get("part") == "kubernetes":
            yield call["host"], "configure"
        for command in call["arguments"].get("commands", []):
            if command["run"][1:2] == ["wait"]:
                yield call["host"], f"wait for {command['run'][2]}"


def turn(host):
    others = [(host, f"wait for {name}") for name in SERVERS if name != host]
    return [*others, (host, "configure"), (host, f"wait for {host}")]


def test_each_is_ready_again_before_the_next_moves(tmp_path):
    run = site(tmp_path)
    assert run.status == 0, run.text
    first, *found = steps(run)
    assert first == ("gpu02", "configure")
    assert sorted(found[start : start + 4] for start in range(0, len(found), 4)) == sorted(map(turn, SERVERS))


def test_nobody_waits_when_no_kubelet_moves(tmp_path):
    run = site(tmp_path, VERSION)
    assert run.status == 0, run.text
    assert sorted(steps(run)) == [(host, "configure") for host in ("gpu02", *SERVERS)]


@pytest.mark.parametrize(
    ("task", "done"),
    [
        ("Wait for the other control-plane hosts", 2),
        (CONFIGURE, 3),
        ("Wait for the control plane under a newer kubelet", 4),
    ],
)
def test_a_turn_that_fails_is_the_last(tmp_path, task, done):
    run = site(tmp_path, failing=task)
    assert run.status != 0
    _, *found = steps(run)
    assert found == turn(found[0][0])[:done]


def test_a_worker_that_fails_stops_no_turn(tmp_path):
    run = site(tmp_path, failing=f"{CONFIGURE} on gpu02")
    assert FAILURE["msg"] in run.text
    assert {host for host, step in steps(run) if step == "configure"} == {"gpu02", *SERVERS}


def test_a_host_outside_the_run_is_waited_for_and_one_that_has_yet_to_join_is_not():
    hosts = [controller(), server("kube", OLDER), server("kube3")]
    result = plan(hosts, stored(), outside=[server("kube2"), worker()])
    assert [command["run"][2] for command in own(result, "kube")["turn"]["before"]] == ["kube2"]
