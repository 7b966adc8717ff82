"""The tests follow each other."""

from kubernetes_lab import NEW, OLD, play_without_slurm
from lab_cluster import lab

SERVERS = ("kube", "kube2", "kube3")
# Prints how many members of etcd listen, five times a second.
COUNT = """import socket, sys, time
def listens(address):
    with socket.socket() as connection:
        return connection.connect_ex((address, 2380)) == 0
while True:
    print(sum(map(listens, sys.argv[1:])), flush=True)
    time.sleep(0.2)
"""


def lab_up(version):
    lab("up", "--nodes", "2", "--kubernetes", "2", "--control-plane-hosts", "3", "--kubernetes-version", version)


def test_one_run_creates_all_three(cluster, kubectl):
    lab_up(OLD)
    assert "Test job: passed" in play_without_slurm(cluster, "site.yml").summary
    assert kubectl.nodes().keys() == {*SERVERS, "gpu01", "gpu02"}


def test_etcd_keeps_its_majority_when_site_finishes_an_interrupted_upgrade(cluster, kubectl):
    lab_up(NEW)
    cluster.write("gpu01", "/root/count.py", COUNT)
    count = f"python3 /root/count.py {' '.join(map(cluster.address, SERVERS))}"
    cluster.root("gpu01", f"systemd-run -u count -p StandardOutput=truncate:/root/members {count}")

    # Two runs only look, and the third moves the first kubelet.
    play_without_slurm(cluster, "playbooks/upgrade.yml", kill_at=(r"Load the image archives\]", 3))
    assert kubectl.kubelet_versions() == dict.fromkeys(kubectl.nodes(), OLD) | {"kube": NEW}
    play_without_slurm(cluster, "site.yml")
    assert set(kubectl.kubelet_versions().values()) == {NEW}
    assert set(cluster.root("gpu01", "systemctl stop count; cat /root/members").split()) == {"2", "3"}


def test_restore_brings_back_all_three(cluster, kubectl):
    kubectl("create secret generic kept --from-literal=a=b")
    kubectl.start("steady", gpus=1)
    life = kubectl.life("steady")
    play_without_slurm(cluster, "playbooks/backup.yml", backup_dir=str(cluster.scratch / "backups"))
    (archive,) = (cluster.scratch / "backups").iterdir()
    for name in SERVERS:
        cluster.destroy(name)
    lab("up")
    play_without_slurm(cluster, "playbooks/restore.yml", restore_archive=str(archive))
    lab("stop", "kube")
    kubectl.on = "kube3"
    kubectl.await_answer()
    assert kubectl.get("secret kept")["data"] == {"a": "Yg=="}
    assert kubectl.life("steady") == life
