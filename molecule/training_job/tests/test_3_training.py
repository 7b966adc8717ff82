"""The example, with real PyTorch on two of three nodes."""

import shlex

import pytest
from example_job import STEPS, Training, install
from lab_cluster import lab

from plugins.module_utils.acceptance import same_result
from plugins.module_utils.programs import Outcome

NODES = ("gpu01", "gpu02", "gpu03")


@pytest.fixture(scope="module")
def undisturbed(cluster, site):
    install(cluster, NODES)
    training = Training(cluster)
    weights = training.weights()
    assert training.starts() == [0]
    assert len(training.saved()) == 3
    return weights


def test_it_survives_the_loss_of_a_node(cluster, undisturbed):
    training = Training(cluster)
    victim = training.under_way()[1]
    lab("stop", victim)
    try:
        last = max(training.saved())
        assert training.weights() == undisturbed
    finally:
        lab("start", victim)
    assert training.starts() == [0, last]
    assert 0 < last < STEPS
    assert "Attempt 2 on" in training.output()


def test_in_a_container_it_survives_a_killed_rank_and_a_truncated_checkpoint(cluster, undisturbed):
    # The image is BusyBox, and borrows the node's PyTorch.
    borrowed = ",".join(f"{path}:{path}" for path in ("/usr", "/etc/alternatives", "/etc/ld.so.cache"))
    training = Training(cluster, f"RENDEZVOUS=file IMAGE=/home/containers/tiny.sqsh MOUNTS={borrowed}")
    node = training.under_way()[1]
    process = cluster.root(node, "grep -lsz '^LOCAL_RANK=' /proc/[0-9]*/environ | cut -d/ -f3")
    assert " /etc/nccl.conf " in cluster.root(node, f"kill -STOP {process}; sleep 1; cat /proc/{process}/mountinfo")
    *_, good, newest = training.saved()
    cluster.root("login", f"truncate -s 1000 {training.checkpoints}/step-*0{newest}.pt")
    cluster.root(node, f"kill -9 {process}")
    assert training.weights() == undisturbed
    assert training.starts() == [0, good]
    assert f"{newest}.pt, which is damaged" in training.output()


def test_the_acceptance_tests_seeded_work_gives_the_same_bits_on_every_node(cluster, undisturbed):
    command = shlex.join(["python3", "-c", same_result.PROGRAM, "256", "cpu"])
    outcomes = {node: Outcome(0, cluster.root(node, command), "") for node in NODES}
    assert [cell["detail"] for cell in same_result.judge(outcomes, 1).values()] == ["3 GPUs agree"] * 3
