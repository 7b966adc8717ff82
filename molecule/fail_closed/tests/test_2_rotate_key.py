"""Replacing the munge key under running jobs."""

import base64

import pytest
from breakage import jobs_throughout
from lab_cluster import eventually, lab

ROTATE = "playbooks/rotate_key.yml"
HOSTS = ("ctl", "login", "gpu01", "gpu02")


def keys(cluster, hosts=HOSTS):
    return {cluster.root(host, "base64 -w0 /etc/munge/munge.key") for host in hosts}


def test_a_job_that_keeps_starting_steps_does_not_notice(cluster):
    before = keys(cluster)
    cluster.play(ROTATE, "--check")
    assert keys(cluster) == before
    steps = "set -e; until [ -e ~/enough ]; do srun true; sleep 0.2; done; rm ~/enough"
    with jobs_throughout(cluster), cluster.running_job("-N2 --gpus-per-node=1", steps) as stepping:
        assert "Still on the old key: none" in cluster.play(ROTATE).summary
        assert cluster.job_state(stepping) == "RUNNING"
        cluster.user("touch ~/enough")
        # As at any restart of slurmctld, an srun that was waiting for its turn asks again only after two minutes.
        eventually(lambda: cluster.job_state(stepping) == "COMPLETED", 180)
    assert len(keys(cluster) - before) == len(keys(cluster)) == 1
    assert cluster.root("gpu01", "ls /etc/munge") == "munge.key"
    assert "has retired" in cluster.play(ROTATE, ok=False, munge_key=before.pop()).text
    assert cluster.site("--tags", "slurm").changed_tasks == []


@pytest.mark.parametrize("kill_at", [("Put the new key beside", 1, 1.5), ("Switch the controller", 1, 0.8)])
def test_an_interrupted_run_leaves_one_key_and_can_be_continued(cluster, kill_at):
    before = keys(cluster)
    with jobs_throughout(cluster) as are_intact:
        cluster.play(ROTATE, kill_at=kill_at)
        eventually(lambda: len(keys(cluster)) == 1 and cluster.user("srun --immediate=5 -N2 true").rc == 0)
        are_intact()
        cluster.play(ROTATE)
    assert len(keys(cluster) - before) == len(keys(cluster)) == 1


def test_a_busy_node_that_cannot_get_the_key_stops_the_switch(cluster):
    before = keys(cluster)
    with jobs_throughout(cluster):
        assert "gpu02 did not get the new key, and has jobs" in cluster.play(ROTATE, "--limit", "!gpu02", ok=False).text
    assert keys(cluster) == before
    assert cluster.root("ctl", "sinfo -hR") == ""
    assert not cluster.host("gpu01").service("railyard-follow-key").is_running


def test_a_node_that_was_off_waits_for_the_key_that_the_operator_chose(cluster):
    chosen = base64.b64encode(bytes(range(100, 228))).decode()
    lab("stop", "gpu02")
    try:
        with cluster.running_job("-w gpu01 --gpus=1") as job:
            assert "Still on the old key: gpu02" in cluster.play(ROTATE, munge_key=chosen).summary
            assert cluster.job_state(job) == "RUNNING"
        assert "needs the new munge key" in cluster.node("gpu02")
    finally:
        lab("start", "gpu02")
    assert "2 of 2 nodes" in cluster.site("--limit", "gpu02", munge_key=chosen).summary
    assert keys(cluster) == {chosen}
