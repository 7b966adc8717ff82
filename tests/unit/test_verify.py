import pytest

from plugins.module_utils.programs import Outcome
from plugins.module_utils.scheduler import drains
from plugins.module_utils.scheduler.slurm import state_of
from plugins.module_utils.slurm import commands, trial_job


def shown(name, state, reason="", gpus=8, partition="gpu"):
    return (
        f"NodeName={name} Arch=x86_64\n   OS=Linux State=x\n   State={state} ThreadsPerCore=1\n"
        f"   Partitions={partition} \n   CfgTRES=cpu=2{f',gres/gpu={gpus}' if gpus else ''}\n"
        + (f"   Reason={reason} [root@2026-01-01T00:00:00]\n" if reason else "")
    )


STATES = commands.parse_nodes(
    shown("cpu", "IDLE", gpus=0, partition="cpu")
    + shown("busy", "MIXED")
    + shown("dead", "IDLE+NOT_RESPONDING")
    + shown("ours", "IDLE+DRAIN", drains.site_reason("7 of 8 [sic]"))
    + shown("theirs", "IDLE+DRAIN", "recabling")
    + shown("a", "IDLE")
    + shown("b", "IDLE")
)


def test_whose_drain_it_is():
    assert [name for name, state in STATES.items() if drains.is_fenced_by_site(state_of(state))] == ["ours"]
    assert [name for name, state in STATES.items() if drains.is_fenced_by_others(state_of(state))] == ["theirs"]
    assert STATES["ours"].reason == drains.site_reason("7 of 8 [sic]")


def test_the_job_takes_idle_nodes_only_and_prefers_gpus():
    assert trial_job.choose(STATES, list(STATES)) == ("gpu", ["a", "b"], 8, False)
    assert trial_job.choose(STATES, ["cpu", "busy"]) == ("cpu", ["cpu"], 0, False)
    assert trial_job.choose(STATES, ["busy", "dead", "ours", "unknown"]) is None


@pytest.mark.parametrize(
    ("outcome", "verdict"),
    [
        (Outcome(0, "0: GPU 0\n1: GPU 0\n0: GPU 1\n1: GPU 1\n", ""), "passed"),
        (Outcome(0, "0: GPU 0\n0: GPU 1\n0: GPU 2\n1: GPU 0\n", ""), "failed"),
        (Outcome(0, "", ""), "failed"),
        (Outcome(124, "", "srun gave no answer"), "failed"),
        (Outcome(1, "", "srun: error: Unable to allocate resources: Requested nodes are busy"), "not run"),
        (
            Outcome(1, "", "srun: error: Unable to allocate resources: Requested node configuration is not available"),
            "failed",
        ),
    ],
)
def test_verdicts(outcome, verdict):
    assert trial_job.judge(trial_job.Trial("gpu", ["a", "b"], 2), outcome)[0] == verdict
