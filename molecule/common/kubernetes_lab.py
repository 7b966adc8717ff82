"""The lab's Kubernetes, as its administrator sees it."""

import json
import shlex

import yaml
from lab_cluster import eventually

OLD, NEW = "1.33.4", "1.34.3"
BUSYBOX = "localhost/busybox:latest"


def pod_spec(node=None, script="sleep 30000", gpus=0, claims=None, **fields):
    """`claims` has the name of a claim for each path."""
    container = {"name": "main", "image": BUSYBOX, "imagePullPolicy": "Never", "command": ["sh", "-c", script]}
    container["resources"] = {"limits": {"nvidia.com/gpu": gpus}} if gpus else {}
    container["volumeMounts"] = [{"name": claim, "mountPath": path} for path, claim in (claims or {}).items()]
    return {
        "containers": [container],
        "volumes": [
            {"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in (claims or {}).values()
        ],
        "nodeSelector": {"kubernetes.io/hostname": node} if node else {},
        "terminationGracePeriodSeconds": 1,
    } | fields


def new(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": {"app": name}}, **fields}


def service(name):
    return new("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}]})


class Kubernetes:
    def __init__(self, cluster):
        self.cluster, self.on = cluster, "kube"

    def run(self, words, document=None):
        feed = f"printf %s {shlex.quote(json.dumps(document))} | " if document else ""
        return self.cluster.host(self.on).run(f"{feed}kubectl --request-timeout=60s {words}")

    def __call__(self, words, document=None):
        result = self.run(words, document)
        assert result.rc == 0, result.stderr
        return result.stdout.strip()

    def get(self, words):
        return json.loads(self(f"get {words} -o json"))

    def apply(self, *objects):
        self("apply -f -", {"apiVersion": "v1", "kind": "List", "items": objects})

    def start(self, name, *arguments, **options):
        self.apply(new("v1", "Pod", name, spec=pod_spec(*arguments, **options)))
        waited = self.run(f"wait --for=condition=Ready --timeout=55s pod/{name}")
        assert waited.rc == 0, self(f"describe pod {name}")[-1500:]

    def inside(self, pod, script):
        return self.run(f"exec {pod} -- sh -c {shlex.quote(script)}")

    def life(self, pod):
        """Changes when the pod is replaced or its container restarts. Its container must be running."""
        return self.get(f"pod {pod}")["status"]["containerStatuses"][0]["state"]["running"]["startedAt"]

    def cordon(self, node):
        """Railyard's reason, an empty one for somebody else's cordon, or None."""
        found = self.get(f"node {node}")
        reason = found["metadata"]["annotations"].get("railyard.gpu/reason", "")
        return reason if found["spec"].get("unschedulable") else None

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.get("nodes")["items"]}

    def kubelet_versions(self):
        return {name: node["status"]["nodeInfo"]["kubeletVersion"][1:] for name, node in self.nodes().items()}

    def await_answer(self):
        eventually(lambda: self.run("get nodes").rc == 0)

    def await_gpus(self, node):
        eventually(lambda: self.nodes()[node]["status"]["allocatable"].get("nvidia.com/gpu") == "8", 120)

    def clear(self):
        self("delete deployments,jobs,pods,pdb --all")


def regrouped(cluster, **members):
    """The lab's inventory, with other hosts in some groups."""
    known = cluster.lab_inventory()
    for group, names in members.items():
        hosts = {name: {"ansible_host": cluster.address(name)} for name in names}
        known["children"][group] = known["children"].get(group, {}) | {"hosts": hosts}
    path = cluster.scratch / "regrouped.yml"
    path.write_text(yaml.safe_dump({"all": known}, sort_keys=False))
    return path


def play_without_slurm(cluster, playbook, *options, **variables):
    inventory = regrouped(cluster, slurm_controller=[], slurm_login=[])
    return cluster.play(playbook, *options, inventory=inventory, **variables)
