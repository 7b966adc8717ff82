"""site.yml, when an interrupted upgrade has left the kubelets of three control-plane hosts behind."""

from dataclasses import replace

import pytest
import recorded_run
from builders import controller, memory, plan
from test_kubernetes_plan import VERSION, control_plane, created, joined, worker

SERVERS = {"kube": 4, "kube2": 5, "kube3": 6}
OLDER = "1.35.8"
ANSWERS = {"kubernetes_cluster": {"is_running": False}}


def steps(tmp_path, kubelet):
    def members(**options):
        return [control_plane(name, number, **options) for name, number in SERVERS.items()]

    stored = replace(memory(plan([controller(), *members(), worker()])), kubernetes=created().kubernetes)
    serving = joined(kubelet, runs_pods=False, api_version=VERSION, has_etcd_data=True)
    hosts = [controller(), *members(stack=serving), worker(stack=joined(kubelet))]
    run = recorded_run.run(tmp_path, "site.yml", hosts, "--tags", "kubernetes", stored=stored, answers=ANSWERS)
    assert run.status == 0, run.text
    for call in run.calls:
        if call["arguments"].get("part") == "kubernetes":
            yield "configure", call["host"]
        elif any(command["run"][1:2] == ["wait"] for command in call["arguments"].get("commands", [])):
            yield "wait", call["host"]


@pytest.mark.parametrize(("kubelet", "turn"), [(OLDER, ["configure", "wait"]), (VERSION, ["configure"])])
def test_each_is_ready_again_before_the_next_moves(tmp_path, kubelet, turn):
    found = list(steps(tmp_path, kubelet))
    assert [step for step, host in found if host in SERVERS] == turn * 3
    assert sorted(found) == sorted([("configure", "gpu02"), *((step, host) for step in turn for host in SERVERS)])
