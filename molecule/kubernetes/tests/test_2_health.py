import time

from lab_cluster import eventually, lab

AS_NODE = "kubectl --kubeconfig /etc/kubernetes/kubelet.conf"


def test_xid_79_cordons_the_node_and_healing_returns_it(cluster, kubectl):
    lab("fault", "gpu02", "xid79")
    start = time.monotonic()
    try:
        assert "Xid 79" in eventually(lambda: kubectl.cordon("gpu02"), 10)
        print(f"Cordoned after {time.monotonic() - start:.1f} s")
        assert "Xid 79" in cluster.play("playbooks/status.yml").text
    finally:
        lab("heal", "gpu02")
    eventually(lambda: kubectl.cordon("gpu02") is None, 120)


def test_an_administrators_cordon_stays(cluster, kubectl):
    def note():
        return kubectl.get("node gpu02")["metadata"]["annotations"].get("railyard.gpu/health", "")

    lab("fault", "gpu02", "xid79")
    eventually(lambda: kubectl.cordon("gpu02"))
    # The agent's reason is still on the node, and must not make this cordon look like its own.
    cluster.root("gpu02", "systemctl kill --signal=STOP railyard-health")
    kubectl("uncordon gpu02")
    kubectl("cordon gpu02")
    cluster.root("gpu02", "systemctl kill --signal=CONT railyard-health")
    with_fault = note()
    lab("heal", "gpu02")
    eventually(lambda: note() != with_fault, 120)
    cluster.site()
    assert kubectl.cordon("gpu02") is not None
    kubectl("uncordon gpu02")


def test_a_nodes_credentials_change_only_that_node(cluster, kubectl):
    node = cluster.host("gpu02")
    assert all("forbidden" in node.run(f"{AS_NODE} {words}").stderr for words in ("cordon kube", "get secrets -A"))
    assert cluster.root("gpu02", "find /etc/kubernetes -name '*.key' -o -name admin.conf") == ""


def test_a_change_under_pods_waits_until_the_node_is_idle(cluster, kubectl):
    config = cluster.lab_variables()["kubernetes_kubelet_config"] | {"maxPods": 77}

    def run(**options):
        return cluster.site("--tags", "kubernetes", "--limit", "gpu02", kubernetes_kubelet_config=config, **options)

    def most_pods():
        return kubectl.get("node gpu02")["status"]["capacity"]["pods"]

    kubectl.start("busy")
    assert "Pending: gpu02" in run().summary
    assert (most_pods(), kubectl.cordon("gpu02")) == ("110", None)
    kubectl.clear()
    run()
    assert (most_pods(), kubectl.cordon("gpu02")) == ("77", None)
    cluster.site("--tags", "kubernetes", "--limit", "gpu02")


def test_slurm_goes_on_while_the_control_plane_is_down(cluster, kubectl):
    kubectl.start("steady")
    life = kubectl.life("steady")
    lab("stop", "kube")
    try:
        assert "Kubernetes: NO ANSWER" in cluster.play("playbooks/status.yml").text
        config = cluster.lab_variables()["kubernetes_kubelet_config"] | {"maxPods": 77}
        run = cluster.site("--limit", "gpu01,gpu02", kubernetes_kubelet_config=config, ok=False)
        assert all(
            words in run.summary for words in ("1 of 1 nodes", "Left out: Kubernetes does not", "Pending: gpu02")
        )
        assert cluster.user("srun --gpus=1 true").rc == 0
    finally:
        lab("start", "kube")
    eventually(lambda: kubectl.run("get pod steady").rc == 0, 120)
    assert kubectl.life("steady") == life
