import json
import socket
from urllib.parse import quote

from kubernetes_lab import new, pod_spec, regrouped, service
from lab_cluster import eventually, lab


def answers(address, port):
    with socket.socket() as connection:
        connection.settimeout(3)
        return connection.connect_ex((address, port)) == 0


def test_the_firewall_and_monitoring_cover_the_nodes(cluster, kubectl, with_two_nodes):
    def query(expression):
        fetch = f"import urllib.request as r; print(r.urlopen('http://127.0.0.1:9090/api/v1/query?query={quote(expression)}').read().decode())"
        cluster.write("login", "/root/query.py", fetch)
        return json.loads(cluster.root("login", "python3 /root/query.py"))["data"]["result"]

    exposed = service("web")
    exposed["spec"] |= {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]}
    kubectl.apply(exposed)
    kubectl.start("web", "gpu02", "echo here > /tmp/page; httpd -f -h /tmp", gpus=3)
    kubectl.start("client", "gpu03")
    node = cluster.address("gpu02")
    eventually(lambda: answers(node, 30080))
    with_two_nodes("--tags", "monitoring", groups={"monitoring": ["login"]}, grafana_enabled=False)
    # This machine, at the start of the lab's network, is left outside.
    networks = [node.rpartition(".")[0] + part for part in (".2/31", ".4/30", ".8/29")]
    for hosts, own in (("kube", networks[1]), ("gpu02,gpu03", networks[2])):
        firewall = {"firewall_enabled": True, "railyard_network": own, "firewall_trusted_networks": networks}
        with_two_nodes("--tags", "firewall", "--limit", hosts, verify_job=False, **firewall)
    assert [answers(node, port) for port in (22, 10250, 30080)] == [True, False, False]
    assert [answers(cluster.address("kube"), port) for port in (6443, 2379)] == [True, False]
    assert kubectl.inside("client", "wget -T 5 -qO- http://web/page").stdout == "here\n"
    assert eventually(lambda: query("kubernetes_up == 1"), 120)
    assert eventually(lambda: query('slurm_node_allocated_gpus{node="gpu02"} == 3'), 120)
    with_two_nodes("--tags", "firewall,monitoring")
    assert answers(node, 30080)


def test_repair_moves_the_pod_and_mends_the_node(cluster, kubectl, with_two_nodes):
    def placed():
        return [
            pod["spec"].get("nodeName") for pod in kubectl.get("pods --field-selector=status.phase=Running")["items"]
        ]

    with_two_nodes("--tags", "health", repair_enabled=True, nccl_install=False)
    template = {"metadata": {"labels": {"app": "model"}}, "spec": pod_spec(gpus=8)}
    spec = {"selector": {"matchLabels": {"app": "model"}}, "template": template}
    kubectl.apply(new("apps/v1", "Deployment", "model", spec=spec))
    (broken,) = eventually(placed)
    cluster.root(broken, ": > /opt/railyard-lab/remedies.log")
    lab("fault", broken, "xid119", "--until", "reset")
    eventually(lambda: placed() not in ([], [broken]), 120)
    assert "Xid 119" in kubectl("get events --field-selector=reason=NodeFault")
    eventually(lambda: kubectl.cordon(broken) is None, 300)
    assert cluster.root(broken, "cat /opt/railyard-lab/remedies.log").split() == ["reset"]
    with_two_nodes("--tags", "health")


def test_remove_nodes_waits_for_a_pod_and_then_takes_the_node_out(cluster, kubectl, with_two_nodes):
    def remove(**variables):
        return with_two_nodes(playbook="playbooks/remove_nodes.yml", remove_nodes_names=["gpu03"], **variables)

    kubectl.start("last", "gpu03")
    assert "gpu03" in remove(remove_nodes_timeout=3, ok=False).text
    assert kubectl.life("last")
    kubectl.clear()
    remove()
    assert kubectl.nodes().keys() == {"kube", "gpu02"}
    assert not cluster.host("gpu03").file("/etc/kubernetes").exists


def test_restore_rebuilds_the_control_plane_and_leaves_slurms_queue(cluster, kubectl):
    def play(playbook, **variables):
        inventory = regrouped(cluster, gpu_nodes=["gpu01", "gpu02"], kubernetes_nodes=["gpu02"])
        return cluster.play(playbook, inventory=inventory, **variables)

    kubectl("create configmap kept --from-literal=a=b")
    play("playbooks/backup.yml", backup_dir=str(cluster.scratch / "backups"))
    (archive,) = (cluster.scratch / "backups").iterdir()
    with cluster.running_job("--gpus=1") as job:
        cluster.destroy("kube")
        lab("up", "--nodes", "3")
        play("playbooks/restore.yml", restore_archive=str(archive))
        assert cluster.job_state(job) == "RUNNING"
    assert kubectl.get("configmap kept")["data"] == {"a": "b"}
