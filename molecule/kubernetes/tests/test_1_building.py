"""gpu01 is Slurm's and gpu02 is Kubernetes's. The tests of this scenario follow each other."""

import re
import subprocess

import yaml
from kubernetes_lab import Kubernetes, new, pod_spec
from lab_cluster import lab

from railyard.lab.layout import Layout

OPEN_ALL = "for n in $(seq 0 7); do mknod /tmp/gpu$n c 195 $n; cat /tmp/gpu$n; done 2>&1"
MACHINE_SETTINGS = "grep -rs . /proc/sys/vm/overcommit_memory /proc/sys/kernel/panic* /proc/sys/kernel/keys/root*"
OTHER_CLUSTER = {
    "apiVersion": "v1",
    "kind": "Config",
    "clusters": [{"name": "other", "cluster": {"server": "https://other.example"}}],
    "contexts": [{"name": "other", "context": {"cluster": "other"}}],
    "current-context": "other",
}


def machine_settings():
    command = (
        f"{MACHINE_SETTINGS} /proc/sys/net/netfilter/nf_conntrack_max /proc/sys/net/netfilter/nf_conntrack_buckets"
    )
    return subprocess.run(command, shell=True, capture_output=True, check=False).stdout


def test_one_run_builds_both_and_a_second_changes_nothing(cluster):
    before = machine_settings()
    lab("up", "--nodes", "2", "--kubernetes", "1")
    kubeconfig = Layout.from_environment().directory / "kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(OTHER_CLUSTER))
    untouched = cluster.fingerprint("kube")
    cluster.site("--check", "--diff")
    assert cluster.fingerprint("kube") == untouched

    run = cluster.site("-vvv", "--diff")
    assert re.search("Test job: passed on gpu01.* on gpu02, as a pod", run.summary), run.summary
    # A key as it is, a key in a kubeconfig, or a token.
    assert not re.search(r"BEGIN [A-Z ]*PRIVATE KEY|LS0tLS1CRUdJTiBQUklWQVRF|\b[0-9a-f]{6}\.[0-9a-f]{16}\b", run.raw)
    assert cluster.site().changed_tasks == cluster.site("--check").changed_tasks == []
    assert machine_settings() == before

    merged = yaml.safe_load(kubeconfig.read_text())
    assert kubeconfig.stat().st_mode & 0o777 == 0o600
    assert [context["name"] for context in merged["contexts"]] == ["other", "railyard-lab"]
    assert merged["current-context"] == "other"
    cluster.write("kube", "/root/operator", kubeconfig.read_text())
    assert Kubernetes(cluster)("--kubeconfig /root/operator --context railyard-lab auth can-i '*' '*'") == "yes"


def test_each_gpu_is_offered_by_one_scheduler(cluster, kubectl):
    assert cluster.user("srun --gpus=8 hostname").stdout.split() == ["gpu01"]
    assert cluster.root("ctl", "sinfo -h -o %N") == "gpu01"
    nodes = kubectl.nodes()
    assert nodes.keys() == {"kube", "gpu02"}
    assert nodes["gpu02"]["metadata"]["labels"]["railyard.gpu/model"] == "h100"
    assert not cluster.host("gpu02").exists("slurmd")
    assert not cluster.can_log_in("gpu02", "researcher")


def test_the_kernel_denies_a_pod_the_gpus_that_it_did_not_ask_for(cluster, kubectl):
    kubectl.start("two", gpus=2)
    kubectl.start("none")
    cluster.root("gpu02", "systemctl daemon-reload; systemctl restart containerd")
    for pod, gpus in (("two", 2), ("none", 0)):
        opened = kubectl.inside(pod, OPEN_ALL).stdout
        assert (opened.count("No such device"), opened.count("Operation not permitted")) == (gpus, 8 - gpus), opened
    refused = kubectl.run("create -f -", new("v1", "Pod", "greedy", spec=pod_spec(runtimeClassName="nvidia")))
    assert "can take other pods' GPUs" in refused.stderr


def test_a_pod_has_the_nodes_nccl_settings(cluster, kubectl):
    kubectl.start("job", gpus=1)
    assert kubectl.inside("job", "cat /etc/nccl.conf").stdout.strip() == cluster.root("gpu02", "cat /etc/nccl.conf")
    assert kubectl.inside("job", "echo >> /etc/nccl.conf").rc != 0


def test_no_token_is_left(kubectl):
    assert "bootstrap-token" not in kubectl("-n kube-system get secrets")
