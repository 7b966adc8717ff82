"""A system program that fails or stays silent must not be taken for a harmless answer."""

import pytest

from plugins.module_utils import programs
from plugins.module_utils.adoption import obstacles
from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import packages, patch_state, stack_survey
from plugins.module_utils.kubernetes import leaving, places
from plugins.module_utils.programs import Outcome
from plugins.module_utils.slurm import install

FAILURES = [Outcome(2, "", "it broke"), Outcome(programs.TIMED_OUT, "", "it broke")]


@pytest.fixture
def answers(monkeypatch):
    """The outcome of each program, by its name. Any other succeeds and prints nothing."""
    outcomes = {"nft": Outcome(0, '{"nftables": []}', "")}
    monkeypatch.setattr(programs, "run", lambda argv, *_: outcomes.get(argv[0], Outcome(0, "", "")))
    return outcomes


@pytest.mark.parametrize("failure", FAILURES)
def test_a_broken_package_database_is_not_an_empty_one(answers, failure):
    answers["dpkg-query"] = Outcome(1, "installed install munge 0.5.16-1\n", "no packages found matching slurmd")
    assert packages.missing(["munge", "slurmd"]) == ["slurmd"]
    answers["dpkg-query"] = failure
    with pytest.raises(Refusal, match="it broke"):
        packages.missing(["munge"])


@pytest.mark.parametrize("failure", FAILURES)
def test_a_kernel_that_cannot_be_compared_is_not_called_current(answers, monkeypatch, failure):
    monkeypatch.setattr(stack_survey, "newest_kernel", lambda: "6.12.57")
    for status, waiting in ((0, "6.12.57"), (1, None)):
        answers["dpkg"] = Outcome(status, "", "")
        assert patch_state.read()["waiting_kernel"] == waiting
    answers["dpkg"] = failure
    with pytest.raises(Refusal, match="it broke"):
        patch_state.read()


@pytest.mark.parametrize("failure", [*FAILURES, Outcome(0, "", "")])
def test_adoption_must_know_which_file_system_has_slurm_conf(answers, monkeypatch, tmp_path, failure):
    monkeypatch.setattr(install, "DIRECTORY", tmp_path)
    (tmp_path / "slurm.conf").touch()
    for kind, is_shared in (("ext4\n", False), ("autofs\nnfs4\n", True)):
        answers["findmnt"] = Outcome(0, kind, "")
        assert ("on shared storage" in "".join(obstacles.of_this_host())) == is_shared
    answers["findmnt"] = failure
    with pytest.raises(Refusal, match="findmnt"):
        obstacles.of_this_host()


@pytest.mark.parametrize("program", ["ip", "nft", "iptables-save", "ip6tables-save"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_host_has_not_left_kubernetes_while_its_network_is_unknown(answers, monkeypatch, tmp_path, program, failure):
    monkeypatch.setattr(places, "STATE", tmp_path)
    leaving._clear_network()
    answers[program] = failure
    with pytest.raises(Refusal, match="it broke"):
        leaving._clear_network()
