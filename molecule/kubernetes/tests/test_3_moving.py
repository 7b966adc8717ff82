"""A third node goes to Kubernetes and back, and stays there at the end."""

from kubernetes_lab import new, regrouped, service
from lab_cluster import eventually, lab

LEFT_OF_KUBERNETES = (
    "ls -d /etc/kubernetes /etc/cni/net.d/* /opt/railyard-kubernetes /usr/local/bin/kube* /etc/railyard/kubernetes*; "
    "ip -o link | grep cni0; ip route show protocol 213; nft list ruleset | grep -i 'kube\\|pods'; "
    "pgrep -l 'kube|containerd|haproxy'"
)
LEFT_OF_SLURM = (
    "ls -d /usr/sbin/slurmd /usr/bin/srun /etc/munge /run/slurm; pgrep -l 'slurm|munge'; grep slurm /etc/pam.d/*"
)


def test_a_node_moves_both_ways_while_a_job_and_a_pod_run_on(cluster, kubectl, with_two_nodes):
    def in_slurm():
        return cluster.play("site.yml", inventory=regrouped(cluster, kubernetes_nodes=["gpu02"]))

    def offers():
        return ["gpu03" in cluster.root("ctl", "sinfo -hN -o %N"), "gpu03" in kubectl.nodes()]

    lab("up", "--nodes", "3")
    kubectl.start("steady", "gpu02", gpus=1)
    life = kubectl.life("steady")
    with cluster.running_job("-w gpu01 --gpus=1") as steady:
        in_slurm()
        with cluster.running_job("-w gpu03 --gpus=1") as job:
            assert "gpu03" in with_two_nodes().summary.partition("Pending")[2]
            assert (cluster.job_state(job), offers()) == ("RUNNING", [True, False])
        with_two_nodes()
        assert offers() == [False, True]
        assert cluster.host("gpu03").run(LEFT_OF_SLURM).stdout == ""
        kubectl.start("visitor", "gpu03", gpus=8)

        assert "Pending: gpu03" in in_slurm().summary
        assert (offers(), kubectl.cordon("gpu03")) == ([False, True], None)
        kubectl("delete pod visitor")
        in_slurm()
        assert offers() == [True, False]
        assert cluster.host("gpu03").run(LEFT_OF_KUBERNETES).stdout == ""
        assert cluster.user("srun -w gpu03 --gpus=8 nvidia-smi -L").stdout.count("H100") == 8
        assert in_slurm().changed_tasks == []
        assert cluster.job_state(steady) == "RUNNING"
    assert kubectl.life("steady") == life


def test_pods_on_two_nodes_reach_each_other_by_name_and_share_volumes(cluster, kubectl, with_two_nodes):
    with_two_nodes()
    request = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    kubectl.apply(new("v1", "PersistentVolumeClaim", "data", spec=request), service("left"), service("right"))
    claims = {"/data": "data", "/home": "home"}
    for pod, node in (("left", "gpu02"), ("right", "gpu03")):
        kubectl.start(pod, node, f"echo {pod} | tee /data/{pod} > /tmp/name; httpd -f -h /tmp", claims=claims)
    for pod, other in (("left", "right"), ("right", "left")):
        fetch = f"wget -T 3 -qO- http://{other}/name"
        eventually(lambda pod=pod, fetch=fetch: kubectl.inside(pod, fetch).rc == 0)
        assert kubectl.inside(pod, f"{fetch}; cat /data/{other}").stdout.split() == [other, other]
    kubectl.inside("left", "echo result > /home/researcher/from-pod")
    assert cluster.user("cat from-pod").stdout == "result\n"
