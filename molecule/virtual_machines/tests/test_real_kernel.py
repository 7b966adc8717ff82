import pytest
import yaml
from lab_cluster import eventually

from railyard.lab.stand_ins.apt import sha256

DISK = "/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_"
OPEN_DEVICES = "bash -c 'for minor in 0 1 2 3 4 5 6 7; do : < /dev/nvidia$minor; done'"


def test_disks_that_are_not_blank_are_refused_with_their_bytes_unchanged(machines):
    machines.root("gpu01", f"mkfs.ext4 -q {DISK}formatted; echo ,, | sfdisk -q {DISK}partitioned; udevadm settle; sync")
    disks = [machines.scratch / name for name in ("blank1", "blank2", "formatted", "partitioned")]
    before = [sha256(disk) for disk in disks]
    text = machines.site(ok=False, scratch_devices=[DISK + disk.name for disk in disks]).text
    assert "formatted has the signature ext4" in text
    assert "partitioned has partitions" in text
    machines.root("gpu01", "sync")
    assert [sha256(disk) for disk in disks] == before


def test_the_role_scratch_works_alone(machines):
    variables = yaml.safe_load(machines.inventory.read_text())["all"]
    node = variables["children"]["gpu_nodes"]["hosts"]["gpu01"]
    connection = {key: value for key, value in variables["vars"].items() if key.startswith("ansible_")}
    inventory, playbook = machines.scratch / "alone.yml", machines.scratch / "own-play.yml"
    inventory.write_text(yaml.safe_dump({"all": {"hosts": {"gpu01": connection | node}}}))
    playbook.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "roles": ["railyard.gpu.scratch"]}]))
    assert machines.play(str(playbook), inventory=inventory).changed_tasks
    assert machines.root("gpu01", "findmnt -no SOURCE /scratch").startswith("/dev/md")
    assert machines.root("gpu01", "systemctl is-enabled railyard-scratch") == "enabled"
    assert machines.play(str(playbook), inventory=inventory).changed_tasks == []


@pytest.fixture(scope="module")
def cluster(machines):
    assert "Test job: passed on gpu01 with 8 GPUs" in machines.site().summary
    return machines


def test_home_is_shared_over_nfs_and_datasets_are_read_only(cluster):
    assert cluster.root("gpu01", "findmnt -no FSTYPE,SOURCE /home").split() == ["nfs4", "10.214.0.1:/home"]
    assert cluster.user("srun sh -c 'hostname > written'; cat written").stdout == "gpu01\n"
    assert "Read-only file system" in cluster.host("gpu01").run("touch /datasets/new").stderr


def test_scratch_is_raid_0_with_a_private_directory_for_each_job(cluster):
    assert cluster.root("gpu01", "cat /sys/block/md*/md/level /sys/block/md*/md/raid_disks").split() == ["raid0", "2"]
    assert cluster.root("gpu01", "findmnt -no SOURCE /scratch").startswith("/dev/md")
    ran = cluster.user("srun sh -c 'cd /scratch/$SLURM_JOB_ID && touch file && stat -c %U:%a .'")
    assert ran.stdout == "researcher:700\n", ran.stderr
    eventually(lambda: cluster.root("gpu01", "ls /scratch").split() == ["enroot", "lost+found"])


def test_cgroup_v2_limits_devices_cores_and_memory(cluster):
    assert cluster.root("gpu01", "findmnt -no FSTYPE /sys/fs/cgroup") == "cgroup2"
    assert cluster.user(f"srun --gpus=2 {OPEN_DEVICES}").stderr.count("Operation not permitted") == 6
    assert cluster.user("srun -c1 sh -c 'taskset -c 0,1 nproc'").stdout == "1\n"
    allocate = "srun --mem={} dd if=/dev/zero of=/dev/null bs=150M count=1"
    assert [cluster.user(allocate.format(size)).rc == 0 for size in ("400M", "60M")] == [True, False]


def test_after_a_reboot_mounts_scratch_and_slurmd_return_by_themselves(cluster):
    before = cluster.boot_id("gpu01")
    cluster.root("gpu01", "echo kept > /scratch/note; mkdir /scratch/999; systemd-run --on-active=1 systemctl reboot")
    # A job that meets the shutdown would fail, so none is sent until the node is up again.
    eventually(lambda: cluster.boot_id("gpu01") not in (None, before), 600)
    eventually(lambda: cluster.root("gpu01", "systemctl is-active slurmd || true") == "active", 300)
    eventually(lambda: cluster.user("timeout 60 srun --immediate=10 true || exit 1").rc == 0, 300)
    assert cluster.user("srun cat written /scratch/note").stdout.split() == ["gpu01", "kept"]
    assert not cluster.host("gpu01").file("/scratch/999").exists
    assert cluster.root("gpu01", "stat -c %a /run/enroot /scratch/enroot/data").split() == ["1777"] * 2
    assert cluster.site().changed_tasks == []
