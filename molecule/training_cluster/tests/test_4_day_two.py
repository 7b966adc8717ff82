"""One case each of what the slow scenarios cover in depth: a drain and a return, a driver, an upgrade, a restore."""

import nvidia_stand_ins
import pytest
from lab_cluster import eventually, lab
from mirror import served


def driver_of(cluster, node):
    return cluster.root(node, "cat /sys/module/nvidia/version")


def test_a_gpu_that_falls_off_the_bus_drains_its_node_until_it_is_mended(cluster):
    lab("fault", "gpu02", "xid79")
    try:
        eventually(lambda: all(part in cluster.node("gpu02") for part in ("DRAIN", "railyard health", "79")))
        assert cluster.user("srun --immediate=2 -w gpu02 true").rc != 0
    finally:
        lab("heal", "gpu02")
    eventually(lambda: "DRAIN" not in cluster.node("gpu02"), 120)
    assert cluster.user("srun -w gpu02 --gpus=8 true").rc == 0


def test_a_lost_controller_is_restored_under_a_running_job(cluster):
    held = cluster.user("sbatch --parsable --hold -o /dev/null --wrap true").stdout.strip()
    with cluster.running_job("-w gpu01 --gpus=1") as running:
        cluster.play("playbooks/backup.yml", backup_dir=str(cluster.scratch / "backups"))
        (archive,) = (cluster.scratch / "backups").iterdir()
        cluster.destroy("ctl")
        lab("up")
        cluster.play("playbooks/restore.yml", restore_archive=str(archive))
        assert [cluster.job_state(job) for job in (running, held)] == ["RUNNING", "PENDING"]
        assert "gres/gpu=8" in cluster.root("ctl", "sacct -aXnP -S now-1day -o AllocTRES")
    cluster.root("ctl", f"scancel {held}")


@pytest.fixture(scope="module")
def new_node(cluster):
    """gpu04, which has no driver. Yields its mirror and its variables."""
    lab("up", "--nodes", "4")
    with served(cluster, "login", ["gpu04"]) as mirror:
        nvidia_stand_ins.publish(mirror)
        yield mirror, nvidia_stand_ins.take_driver_away(cluster, mirror, "gpu04") | {"enroot_enabled": False}


def test_a_node_without_a_driver_gets_one_and_runs_a_job(cluster, new_node):
    assert "Test job: passed on gpu04 with 8 GPUs" in cluster.site("--limit", "gpu04", **new_node[1]).summary
    assert driver_of(cluster, "gpu04") == "595.71.05"
    assert cluster.host("gpu04").service("nvidia-fabricmanager").is_running
    assert cluster.root("gpu01", "getent hosts gpu04").split()[0] == cluster.address("gpu04")


def test_an_upgrade_waits_for_the_job_and_then_moves_the_driver(cluster, new_node):
    mirror, variables = new_node
    nvidia_stand_ins.publish(mirror, later=True)
    # It ends only once its node is drained, and then prints the driver that it ended on.
    until_drained = "until sinfo -hn gpu04 -o %T | grep -q drain; do sleep 1; done; sleep 5"
    with cluster.running_job("-w gpu04 --gpus=1", f"{until_drained}; cat /sys/module/nvidia/version > ~/ended-on"):
        cluster.play("playbooks/upgrade.yml", "--limit", "gpu04", nvidia_driver_version="595.91.07", **variables)
    assert (cluster.user("cat ~/ended-on").stdout.strip(), driver_of(cluster, "gpu04")) == ("595.71.05", "595.91.07")
    assert cluster.user("srun --immediate=30 -w gpu04 --gpus=8 true").rc == 0
