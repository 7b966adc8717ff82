"""Dead nodes, sick nodes and new nodes."""

import pytest
from lab_cluster import eventually, lab


def is_idle(cluster, node):
    return "State=IDLE " in cluster.node(node)


def test_pitfall_a_node_added_with_limit_joins_and_the_rest_is_untouched(cluster):
    lab("up", "--nodes", "3")
    # This makes the run restart slurmctld, and a restart alone tells the other nodes nothing.
    cluster.root("ctl", "touch /etc/systemd/system/slurmctld.service.d/railyard.conf")
    with cluster.running_job("-w gpu01,gpu02 --gpus-per-node=1") as job:
        run = cluster.site("--limit", "gpu03")
        assert list(run.changed) == ["gpu03"]
        assert "Test job: passed on gpu03 with 8 GPUs" in run.summary
        # Every node must know every other by name, or a rendezvous would fail.
        ran = cluster.user("srun -N3 --gpus-per-node=4 getent hosts gpu01 gpu03")
        assert ran.stdout.split().count(cluster.address("gpu03")) == 3, ran.stderr
        assert cluster.job_state(job) == "RUNNING"
        assert cluster.root("gpu01", "grep -slx sleep /proc/[0-9]*/comm")
    assert cluster.site().changed_tasks == []


def test_pitfall_the_controller_knew_the_node_before_its_slurmd_started(cluster):
    assert cluster.root("gpu03", "systemctl show -P NRestarts slurmd") == "0"
    assert "fatal" not in cluster.root("gpu03", "journalctl -u slurmd")
    assert cluster.root("ctl", "systemctl show -P NRestarts slurmctld") == "0"


@pytest.mark.slow
def test_a_dead_node_and_a_node_with_seven_gpus_leave_the_rest_working(cluster):
    lab("stop", "gpu02")
    lab("fault", "gpu03", "missing-gpu")
    try:
        run = cluster.site(ok=False, slurm_conf={"MaxArraySize": 777})
        assert "Skipped: gpu03: It has 7 of 8 GPUs" in run.summary
        assert "Skipped: gpu02: " in run.summary
        assert "Test job: passed on gpu01" in run.summary
        assert "MaxArraySize=777" in cluster.root("gpu01", "cat /run/slurm/conf/slurm.conf")
        assert "NodeName=gpu02 " in cluster.root("ctl", "cat /etc/slurm/slurm.conf")
        assert all(part in cluster.node("gpu03") for part in ("DRAIN", "7 of 8 GPUs", "gpu:h100:8"))
        assert cluster.user("srun -x gpu02 --gpus=8 hostname").stdout.split() == ["gpu01"]
    finally:
        lab("start", "gpu02")
        lab("heal", "gpu03")
    assert "3 of 3 nodes and 24 GPUs take jobs" in cluster.site().summary
    assert cluster.user("srun -N3 --gpus-per-node=8 true").rc == 0


@pytest.mark.slow
def test_an_administrators_drain_is_neither_replaced_nor_lifted(cluster):
    cluster.root("ctl", "scontrol update NodeName=gpu03 State=DRAIN Reason=recabling")
    lab("fault", "gpu03", "missing-gpu")
    try:
        cluster.site("--limit", "gpu03", ok=False)
    finally:
        lab("heal", "gpu03")
    assert "Out of service: gpu03: recabling" in cluster.site("--limit", "gpu03").summary
    cluster.root("ctl", "scontrol update NodeName=gpu03 State=RESUME")
    eventually(lambda: is_idle(cluster, "gpu03"))


def test_pitfall_slurmd_waits_for_the_device_files(cluster):
    cluster.root("gpu01", "systemctl stop slurmd; rm /dev/nvidia7; systemctl start --no-block slurmd")
    try:
        eventually(lambda: "Waiting for /dev/nvidia7" in cluster.root("gpu01", "journalctl -u slurmd"))
        assert cluster.root("gpu01", "systemctl show -P SubState slurmd") == "start-pre"
    finally:
        lab("heal", "gpu01")
    eventually(lambda: cluster.host("gpu01").service("slurmd").is_running)
    assert cluster.user("srun -w gpu01 --gpus=8 true").rc == 0


@pytest.mark.slow
def test_pitfall_reserved_cores_wait_for_a_busy_node_and_leave_none_invalid(cluster):
    with cluster.running_job("-w gpu01 --gres=gpu:1") as job:
        run = cluster.site(slurm_reserved_cores=1)
        assert "Pending: the new resources of gpu01" in run.summary
        assert "3 of 3 nodes" in run.summary
        assert ["CoreSpecCount=1" in cluster.node(node) for node in ("gpu01", "gpu02")] == [False, True]
        assert cluster.job_state(job) == "RUNNING"
    assert "3 of 3 nodes" in cluster.site(slurm_reserved_cores=1).summary
    assert "CoreSpecCount=1" in cluster.node("gpu01")
    assert "3 of 3 nodes" in cluster.site().summary


@pytest.mark.slow
def test_the_cluster_returns_by_itself_after_a_power_cut(cluster):
    hosts = ("gpu01", "login", "ctl")
    for host in hosts:
        lab("stop", host)
    for host in hosts:
        lab("start", host)
    eventually(lambda: cluster.user("srun --immediate=10 -N3 --gpus-per-node=8 true").rc == 0, 180)
    assert cluster.site().changed_tasks == []


def test_a_controller_that_lost_its_secrets_refuses_to_make_new_ones(cluster):
    cluster.root("ctl", "mv /var/lib/railyard /var/lib/railyard.kept")
    try:
        run = cluster.site(ok=False)
        assert "run the playbook restore first" in run.text
        assert run.changed_tasks == []
    finally:
        cluster.root("ctl", "mv -T /var/lib/railyard.kept /var/lib/railyard")
