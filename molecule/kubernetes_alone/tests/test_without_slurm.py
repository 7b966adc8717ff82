"""The tests follow each other."""

from functools import partial

import pytest
from kubernetes_lab import NEW, OLD, new, play_without_slurm, pod_spec, service
from lab_cluster import eventually, lab

NODES = ("gpu01", "gpu02")
# A replica stays for a moment after it is told to end, until every node has stopped sending to it.
SERVER = "echo here > /tmp/page; httpd -h /tmp; trap 'sleep 4; exit' TERM; while sleep 1; do :; done"
ASK = """import sys, time, urllib.request
while True:
    try:
        print(urllib.request.urlopen(sys.argv[1], timeout=3).status, flush=True)
    except OSError as error:
        print(time.strftime("%T"), error, flush=True)
    time.sleep(0.5)
"""


@pytest.fixture
def play(cluster):
    return partial(play_without_slurm, cluster)


def lab_up(version, *options):
    lab("up", "--nodes", "2", "--kubernetes", "2", "--kubernetes-version", version, *options)


def test_an_inventory_without_slurm(cluster, kubectl, play):
    lab_up(OLD)
    assert "Test job: passed" in play("site.yml").summary
    assert play("site.yml").changed_tasks == []
    assert not any(cluster.host(name).exists(program) for name in ("kube", *NODES) for program in ("srun", "munged"))
    assert "GPUs: 16 (16 in service" in play("playbooks/status.yml").text


def test_only_the_upgrade_moves_the_version(kubectl, play):
    lab_up(NEW)
    assert "one minor at a time" in play("playbooks/upgrade.yml", kubernetes_version="1.35.0", ok=False).text
    assert f"Kubernetes stays at {OLD}" in play("site.yml").text
    play("playbooks/upgrade.yml", "--check")
    assert set(kubectl.kubelet_versions().values()) == {OLD}


def test_an_upgrade_keeps_a_replicated_service_answering(cluster, kubectl, play):
    pod, selector = pod_spec(script=SERVER, gpus=1, terminationGracePeriodSeconds=10), {"matchLabels": {"app": "web"}}
    pod["containers"][0]["readinessProbe"] = {"httpGet": {"path": "/page", "port": 80}, "periodSeconds": 1}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
    kubectl.apply(
        new("apps/v1", "Deployment", "web", spec={"replicas": 2, "selector": selector, "template": template}),
        new("policy/v1", "PodDisruptionBudget", "web", spec={"minAvailable": 2, "selector": selector}),
        service("web"),
    )
    kubectl("rollout status --timeout=55s deployment/web")
    cluster.write("kube", "/root/ask.py", ASK)
    url = f"http://{kubectl.get('service web')['spec']['clusterIP']}/page"
    cluster.root("kube", f"systemd-run -u ask -p StandardOutput=truncate:/root/answers python3 /root/ask.py {url}")

    # The budget lets no replica go, so the upgrade stops at the first node that has one.
    replicas = kubectl("get pods -o name")
    stopped = play("playbooks/upgrade.yml", upgrade_timeout=10, ok=False)
    assert "Change one canary" in stopped.text
    assert kubectl("get pods -o name") == replicas
    kubectl("""patch pdb web -p '{"spec": {"minAvailable": 1}}'""")
    play("playbooks/upgrade.yml")
    assert set(kubectl.kubelet_versions().values()) == {NEW}
    assert f"Server Version: v{NEW}" in kubectl("version")
    assert [kubectl.cordon(node) for node in NODES] == [None, None]
    answers = cluster.root("kube", "systemctl stop ask; cat /root/answers").splitlines()
    print(f"{len(answers)} requests")
    assert set(answers) == {"200"}
    assert play("site.yml").changed_tasks == []


def test_restore_brings_back_a_destroyed_control_plane(cluster, kubectl, play):
    kubectl("create secret generic kept --from-literal=a=b")
    kubectl.start("steady", gpus=1)
    life = kubectl.life("steady")
    play("playbooks/backup.yml", backup_dir=str(cluster.scratch / "backups"))
    (archive,) = (cluster.scratch / "backups").iterdir()
    cluster.destroy("kube")
    lab("up")
    assert "restore" in play("site.yml", ok=False).text
    assert not cluster.host("kube").file("/etc/kubernetes/admin.conf").exists
    play("playbooks/restore.yml", restore_archive=str(archive))
    assert kubectl.get("secret kept")["data"] == {"a": "Yg=="}
    assert kubectl.life("steady") == life
    kubectl.start("afterwards", gpus=1)
    play("site.yml")
    assert play("site.yml").changed_tasks == []


def test_certificates_are_renewed_before_they_expire(cluster, kubectl):
    def served():
        return cluster.root("kube", "openssl s_client -connect 127.0.0.1:6443 </dev/null 2>&1 | openssl x509 -serial")

    before = served()
    cluster.root("kube", "systemctl start railyard-certificates")
    assert cluster.root("kube", "openssl x509 -serial -in /etc/kubernetes/pki/apiserver.crt") == before
    cluster.root("kube", "railyard-kubernetes renew --within-days 400")
    eventually(lambda: served() != before, 120)
    kubectl.clear()
    kubectl.start("renewed")


def test_three_control_plane_hosts_outlive_one_and_take_its_successor(cluster, kubectl, play):
    lab_up(NEW, "--control-plane-hosts", "3")
    play("site.yml")
    lab("stop", "kube")
    kubectl.on = "kube2"
    kubectl.await_answer()
    kubectl.start("meanwhile", gpus=1)
    lab("start", "kube")
    cluster.destroy("kube3")
    lab("up")
    play("site.yml")
    kubectl.on = "kube3"
    assert kubectl.life("meanwhile")
    assert kubectl.nodes().keys() == {"kube", "kube2", "kube3", *NODES}
    assert play("site.yml").changed_tasks == []
