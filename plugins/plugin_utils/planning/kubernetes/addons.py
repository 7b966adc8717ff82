"""The objects that Railyard puts into Kubernetes for its network, its devices and its volumes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from ....module_utils.hardware.catalog import MELLANOX
from ....module_utils.kubernetes import places, volumes
from ....module_utils.kubernetes.api import Object
from ..inputs import Settings
from . import documents, record

SYSTEM = "kube-system"
RBAC, ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io/v1"
IMAGES = {
    "flannel": "ghcr.io/flannel-io/flannel:v0.28.9",
    "flannel_cni": "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3",
    "gpu_plugin": "nvcr.io/nvidia/k8s-device-plugin:v0.20.0",
    "rdma_plugin": "ghcr.io/mellanox/k8s-rdma-shared-dev-plugin:v1.5.3",
    "slurmctld": "ghcr.io/slinkyproject/slurmctld:26.05-ubuntu26.04",
    "slurmrestd": "ghcr.io/slinkyproject/slurmrestd:26.05-ubuntu26.04",
    "slurmd": "ghcr.io/slinkyproject/slurmd:26.05-ubuntu26.04",
    "slurm_login": "ghcr.io/slinkyproject/login:26.05-ubuntu26.04",
    "slurm_helper": "docker.io/library/alpine:3.22",
}
RDMA_RESOURCE = "rdma/fabric"
# How many pods of one node may share its adapters.
RDMA_SHARES = 64
PLUGIN_SOCKETS = "/var/lib/kubelet/device-plugins"
FLANNEL_CNI = {
    "name": "cbr0",
    "cniVersion": "1.0.0",
    "plugins": [
        {"type": "flannel", "delegate": {"hairpinMode": True, "isDefaultGateway": True}},
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ],
}


def image(settings: Settings, name: str) -> str:
    return str(settings["kubernetes_images"].get(name, IMAGES[name]))


def new(version: str, kind: str, name: str, namespace: str | None = None, **fields: object) -> Object:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def node_readers() -> list[Object]:
    """The health agents count each other's cordons, so a node may read all nodes. It can still change only its own."""
    rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch"]}]
    return _role("railyard-node-reader", rules, {"apiGroup": RBAC, "kind": "Group", "name": "system:nodes"})


def flannel(settings: Settings) -> list[Object]:
    name = "railyard-flannel"
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["nodes/status"], "verbs": ["patch"]},
    ]
    network = {"Network": settings["kubernetes_pod_network"], "Backend": {"Type": "vxlan"}}
    fields = {"POD_NAME": "metadata.name", "POD_NAMESPACE": "metadata.namespace", "NODE_ADDRESS": "status.hostIP"}
    container = {
        "image": image(settings, "flannel"),
        "command": ["/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr", "--iface=$(NODE_ADDRESS)"],
        "env": [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in fields.items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
    }
    copy_plugin = {
        "name": "copy-plugin",
        "image": image(settings, "flannel_cni"),
        "command": ["cp", "-f", "/flannel", "/opt/cni/bin/flannel"],
        "volumeMounts": [{"name": "plugins", "mountPath": "/opt/cni/bin"}],
    }
    mounts = {
        "/run/flannel": _host_path("/run/flannel"),
        "/run/xtables.lock": _host_path("/run/xtables.lock", "FileOrCreate"),
        "/etc/kube-flannel": {"configMap": {"name": name}},
    }
    pod = {"hostNetwork": True, "serviceAccountName": name, "initContainers": [copy_plugin]}
    return [
        new("v1", "ServiceAccount", name, SYSTEM),
        *_role(name, rules, {"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}),
        new("v1", "ConfigMap", name, SYSTEM, data={"net-conf.json": json.dumps(network)}),
        _daemon_set(name, container, mounts, pod | {"volumes": [{"name": "plugins", **_host_path("/opt/cni/bin")}]}),
    ]


def gpu_plugin(settings: Settings) -> list[Object]:
    runtime, guard = documents.NVIDIA_RUNTIME, "railyard-nvidia-runtime"
    variables = {"DEVICE_LIST_STRATEGY": "cdi-cri", "NVIDIA_DRIVER_ROOT": "/"}
    variables |= {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}
    container = {
        "image": image(settings, "gpu_plugin"),
        "command": ["nvidia-device-plugin"],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    mounts = {path: _host_path(path) for path in (PLUGIN_SOCKETS, "/var/run/cdi")} | {"/driver-root": _host_path("/")}
    pod = {"runtimeClassName": runtime, "nodeSelector": {places.GPU_PLUGIN_LABEL: "true"}}
    new_pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    rule = {
        "expression": f"request.namespace == '{SYSTEM}' || object.spec.?runtimeClassName.orValue('') != '{runtime}'",
        "message": f"That runtime can take other pods' GPUs. Leave it out, and ask for {places.GPU_RESOURCE}.",
    }
    policy = {"matchConstraints": {"resourceRules": [new_pods]}, "validations": [rule]}
    binding = {"policyName": guard, "validationActions": ["Deny"]}
    return [
        new(ADMISSION, "ValidatingAdmissionPolicy", guard, spec=policy),
        new(ADMISSION, "ValidatingAdmissionPolicyBinding", guard, spec=binding),
        new("node.k8s.io/v1", "RuntimeClass", runtime, handler=runtime),
        _daemon_set("railyard-gpu-plugin", container, mounts, pod),
    ]


def rdma_plugin(settings: Settings) -> list[Object]:
    name, (prefix, _, resource) = "railyard-rdma-plugin", RDMA_RESOURCE.partition("/")
    offer = {"resourcePrefix": prefix, "resourceName": resource, "rdmaHcaMax": RDMA_SHARES}
    config = {"periodicUpdateInterval": 300, "configList": [offer | {"selectors": {"vendors": [MELLANOX]}}]}
    container = {"image": image(settings, "rdma_plugin"), "securityContext": {"privileged": True}}
    mounts = {path: _host_path(path) for path in (PLUGIN_SOCKETS, "/var/lib/kubelet/plugins_registry", "/dev")}
    mounts["/k8s-rdma-shared-dev-plugin"] = {"configMap": {"name": name}}
    return [
        new("v1", "ConfigMap", name, SYSTEM, data={"config.json": json.dumps(config)}),
        _daemon_set(name, container, mounts, {"hostNetwork": True, "nodeSelector": {record.RDMA: "true"}}),
    ]


def storage_class() -> Object:
    """The service railyard-volumes serves its claims."""
    fields = {"provisioner": f"{places.DOMAIN}/shared", "reclaimPolicy": "Retain"}
    found = new("storage.k8s.io/v1", "StorageClass", places.STORAGE_CLASS, None, **fields)
    found["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    return found


def mount_claims(namespace: str, mounts: Mapping[str, bool]) -> list[Object]:
    """A claim for each whole mount, named after its path."""
    found = []
    for path, is_writable in sorted(mounts.items()):
        name, size = volumes.mount_name(path), {"storage": "1Pi"}  # Kubernetes needs a size, and enforces none.
        common = {"storageClassName": "", "accessModes": ["ReadWriteMany" if is_writable else "ReadOnlyMany"]}
        spec = common | {"capacity": size, "claimRef": {"namespace": namespace, "name": name}}
        claim = common | {"resources": {"requests": size}, "volumeName": f"{namespace}.{name}"}
        found.append(volumes.shared_volume(f"{namespace}.{name}", path, volumes.mount_label(path), spec))
        found.append(new("v1", "PersistentVolumeClaim", name, namespace, spec=claim))
    return found


def _role(name: str, rules: Sequence[Object], subject: Object) -> list[Object]:
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}
    return [
        new(f"{RBAC}/v1", "ClusterRole", name, rules=rules),
        new(f"{RBAC}/v1", "ClusterRoleBinding", name, roleRef=role, subjects=[subject]),
    ]


def _host_path(path: str, kind: str = "DirectoryOrCreate") -> Object:
    return {"hostPath": {"path": path, "type": kind}}


def _daemon_set(name: str, container: Object, mounts: Mapping[str, Object], pod: Object) -> Object:
    named = {volumes.mount_name(path): path for path in mounts}
    mounted = [{"name": key, "mountPath": path, "readOnly": path == "/driver-root"} for key, path in named.items()]
    spec = pod | {
        "priorityClassName": "system-node-critical",
        "tolerations": [{"operator": "Exists"}],
        "containers": [container | {"name": name, "volumeMounts": mounted}],
        "volumes": [*pod.get("volumes", []), *({"name": key, **mounts[path]} for key, path in named.items())],
    }
    labels = {"app.kubernetes.io/name": name}
    template = {"metadata": {"labels": labels}, "spec": spec}
    return new("apps/v1", "DaemonSet", name, SYSTEM, spec={"selector": {"matchLabels": labels}, "template": template})
