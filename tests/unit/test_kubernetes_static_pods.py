"""The wait for a control-plane host's pods. The answers have the shape of a kubelet's /pods."""

import pytest

from plugins.module_utils.errors import Refusal
from plugins.module_utils.kubernetes import static_pods

SILENT = Refusal("Kubernetes does not answer.")


def pods(**statuses):
    ready = {"conditions": [{"type": "Initialized", "status": "True"}, {"type": "Ready", "status": "True"}]}
    names = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
    return [{"metadata": {"name": f"{name}-kube"}, "status": statuses.get(name, ready)} for name in names]


class Kubelet:
    """Gives its answers in turn, and the last one from then on."""

    def __init__(self, *answers):
        self.answers = list(answers)

    def items(self, path):
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        if isinstance(answer, Refusal):
            raise answer
        return answer


def test_it_waits_through_the_restart(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    kubelet = Kubelet([], pods(etcd={"phase": "Pending"}), SILENT, pods(), SILENT)
    static_pods.wait(kubelet, "kube", 60)
    assert kubelet.answers == [SILENT]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (SILENT, "does not answer"),
        ([], "etcd, kube-apiserver"),
        (pods(etcd={"conditions": [{"type": "Ready", "status": "False"}]}), "waits for etcd\\."),
        (pods(etcd={"conditions": None}), "waits for etcd\\."),
        ([{"status": pods()[0]["status"]}], "is damaged"),
        ([None], "is damaged"),
    ],
)
def test_what_is_not_known_to_be_ready_stops_the_run(answer, cause):
    with pytest.raises(Refusal, match=cause):
        static_pods.wait(Kubelet(answer), "kube", 0)
