"""Lustre and Weka as stand-ins, and mounts that are missing, hung or in the way."""

import pytest
import storage_stand_ins
from lab_cluster import eventually, lab
from mirror import served

HOME = {"path": "/home", "type": "external"}
LUSTRE = {
    "path": "/data-sets",
    "type": "lustre",
    "source": "10.0.0.1@tcp,10.1.0.1@o2ib:10.0.0.2@tcp:/sets",
    "read_only": True,
}
# A FUSE file system whose daemon never answers.
HANG = """import ctypes, os, time
options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0,allow_other"
assert ctypes.CDLL(None).mount(b"server", b"/gpfs", b"fuse", 0, options.encode()) == 0
time.sleep(600)
"""


@pytest.fixture(scope="module")
def on_gpu01(cluster, site):
    with served(cluster, "login", ["gpu01"]) as mirror:
        storage_stand_ins.publish(mirror)
    cluster.root("gpu01", "mkdir -p /home/.servers/sets /home/.servers/fast; echo kept > /home/.servers/sets/file")
    weka = {"path": "/weka", "type": "weka", "source": f"{cluster.address('login')}:8080/fast"}
    variables = {
        "storage_mounts": [HOME, LUSTRE, weka],
        "nvidia_kernel": storage_stand_ins.KERNEL,
        "lustre_modules": "prebuilt",
        "lustre_repository": {"url": f"{mirror.url}/lustre", "key": mirror.signer.armoured_key},
        "weka_interfaces": ["eth0"],
        "weka_cores": 2,
        "weka_memory_mib": 2048,
    }
    return lambda *options, **changes: site("--limit", "gpu01", *options, **(variables | changes))


def test_mounting_over_files_is_refused_before_anything_changes(cluster, on_gpu01):
    cluster.write("gpu01", "/weka/results", "mine")
    before = cluster.fingerprint("gpu01")
    assert "/weka has files, which a mount would hide" in on_gpu01(ok=False).text
    assert cluster.fingerprint("gpu01") == before
    cluster.root("gpu01", "rm /weka/results")


def test_lustre_and_weka_are_mounted_and_a_whole_node_job_still_fits(cluster, on_gpu01):
    assert "Test job: passed on gpu01 with 8 GPUs" in on_gpu01().summary
    assert on_gpu01().changed_tasks == []
    assert cluster.user("srun -w gpu01 --exclusive --gpus=8 --mem=0 cat /data-sets/file").stdout == "kept\n"
    assert "Read-only file system" in cluster.host("gpu01").run("touch /data-sets/new").stderr
    assert "core=94,core=95,net=eth0" in cluster.root("gpu01", "cat /run/options-of-fast")
    assert "isolate_cpusets = false" in cluster.root("gpu01", "cat /run/weka-agent.conf")
    assert all(part in cluster.node("gpu01") for part in ("CPUSpecList=94,95", "MemSpecLimit=2048"))


def test_slurmd_waits_for_the_mounts_and_all_returns_after_a_reboot(cluster, on_gpu01):
    def slurmd():
        return cluster.root("gpu01", "systemctl show -P SubState slurmd")

    def failed_mounts():
        return cluster.root("gpu01", "journalctl -b").count("no file system sets")

    lab("stop", "gpu01")
    cluster.root("login", "mv /home/.servers/sets /home/.servers/away")
    try:
        lab("start", "gpu01")
        eventually(lambda: slurmd() == "start-pre")
        so_far = failed_mounts()
        eventually(lambda: failed_mounts() >= so_far + 3)
        assert slurmd() == "start-pre"
    finally:
        cluster.root("login", "mv /home/.servers/away /home/.servers/sets")
    eventually(lambda: cluster.user("srun -w gpu01 --immediate=5 cat /data-sets/file").stdout == "kept\n")
    assert "osc.*OST*.max_rpcs_in_flight=32" in cluster.root("gpu01", "cat /run/lustre-parameters")


def test_a_change_to_a_mount_waits_for_jobs(cluster, on_gpu01):
    with cluster.running_job("-w gpu01 --gpus=1", "cd /weka; sleep 3000"):
        assert "Pending: gpu01, until no job runs there" in on_gpu01("--tags", "storage", weka_mode="udp").summary
        assert "net=eth0" in cluster.root("gpu01", "cat /run/options-of-fast")
    on_gpu01(weka_mode="udp")
    assert "net=udp,num_cores=0" in cluster.root("gpu01", "cat /run/options-of-fast")
    assert "CPUSpecList" not in cluster.node("gpu01")


def test_pitfall_a_kernel_cannot_leave_lustre_behind(cluster, on_gpu01):
    assert f"lustre-client-modules-{storage_stand_ins.KERNEL}" in cluster.root("gpu01", "apt-mark showhold").split()
    text = on_gpu01("--tags", "storage", ok=False, nvidia_kernel="6.12.0-2-amd64").text
    assert "Nothing was changed" in text
    assert "Unable to locate package lustre-client-modules-6.12.0-2-amd64" in text


def test_a_mount_that_is_managed_elsewhere_is_waited_for_and_a_hung_one_is_named(cluster, site, on_gpu01):
    variables = {"storage_mounts": [HOME, {"path": "/gpfs", "type": "gpfs"}], "storage_timeout": 2}
    assert "/gpfs is not mounted" in on_gpu01("--tags", "storage", ok=False, **variables).text
    assert cluster.root("gpu01", "grep -cE ' /(weka|data-sets) ' /proc/mounts || true") == "0"
    assert cluster.root("login", "cat /home/.servers/sets/file") == "kept"
    cluster.write("gpu01", "/srv/hang.py", HANG)
    cluster.root("gpu01", "mkdir /gpfs; systemd-run -u hang python3 /srv/hang.py")
    eventually(lambda: " /gpfs " in cluster.root("gpu01", "cat /proc/mounts"))
    try:
        assert "Skipped: gpu01: /gpfs does not answer" in on_gpu01(ok=False, **variables).summary
    finally:
        cluster.root("gpu01", "systemctl stop hang; umount -l /gpfs")
    assert "3 of 3 nodes" in site("--limit", "gpu01").summary
