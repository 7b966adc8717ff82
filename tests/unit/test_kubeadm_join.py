"""Joining under a name that Kubernetes still knows. The complaint is kubeadm 1.34's."""

import pytest

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.kubernetes import kubeadm, places

TAKEN = (
    'error: error execution phase kubelet-start: a Node with name "kube3" and status "Ready" already exists in the '
    "cluster. You must delete the existing Node or change the name of this new joining Node"
)


@pytest.fixture
def join(tmp_path, monkeypatch):
    """Joins with a kubeadm that complains for so many seconds. `join.verbs` lists its calls."""
    clock = [0.0]
    for name in ("PKI", "JOINING", "KUBEADM_HOME"):
        monkeypatch.setattr(places, name, tmp_path / name)
    monkeypatch.setattr(places, "STATE", tmp_path)
    monkeypatch.setattr(kubeadm.tempfile, "mkdtemp", lambda *_: str(tmp_path / "run"))
    monkeypatch.setattr(kubeadm.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(kubeadm.time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))

    def attempt(complaint, seconds):
        def run(words, timeout):
            attempt.verbs.append(words[1])
            fails = words[1] == "join" and clock[0] < seconds
            return programs.Outcome(int(fails), "", complaint if fails else "")

        monkeypatch.setattr(programs, "run", run)
        kubeadm.Kubeadm("1.34.3").join({}, {"ca.crt": "authority"}, "abcdef.0123456789abcdef")

    attempt.verbs = []
    return attempt


def test_a_host_joins_once_its_earlier_life_is_no_longer_ready(join):
    join(TAKEN, 20)
    assert join.verbs == ["join", "reset", "join", "reset", "join"]
    assert not places.JOINING.exists()


def test_a_name_that_stays_in_use_is_refused(join):
    with pytest.raises(Refusal, match="already exists"):
        join(TAKEN, 3600)
    assert places.JOINING.exists()


def test_another_failure_is_not_tried_again(join):
    with pytest.raises(Refusal, match="Port 10250"):
        join("[ERROR Port-10250]: Port 10250 is in use", 20)
    assert join.verbs == ["join"]
