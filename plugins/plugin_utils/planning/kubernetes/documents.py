"""The configuration that kubeadm, the kubelet and containerd read."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ....module_utils.errors import Refusal
from ....module_utils.kubernetes import kubeadm, places
from ....module_utils.kubernetes.api import Object
from ....module_utils.text import HEADER
from .. import slurm_values
from ..context import HostContext
from ..inputs import Host, Inputs
from . import membership

KUBEADM = "kubeadm.k8s.io/v1beta4"
REGISTRIES = f"{places.CONFIGURATION}/registries"
NVIDIA_RUNTIME = "nvidia"


def merged(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> Object:
    """Mappings are merged at every depth, and None removes a key."""
    result = dict(defaults)
    for key, value in overrides.items():
        inner = result.get(key)
        result[key] = merged(inner if isinstance(inner, dict) else {}, value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


def for_init(context: HostContext, version: str) -> list[Object]:
    settings = context.inputs.settings
    own = {"localAPIEndpoint": {"advertiseAddress": context.address}, "nodeRegistration": _registration(context)}
    # kubeadm insists on a first token. Nobody is told it, and it ends at once.
    token = {"bootstrapTokens": [{"ttl": "1m"}]}
    proxy = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
    return [
        {"apiVersion": KUBEADM, "kind": "InitConfiguration", **own, **token},
        _cluster(context.inputs, version),
        merged({"mode": "nftables"}, settings["kubernetes_proxy_config"]) | proxy,
    ]


def for_join(context: HostContext) -> Object:
    document = {"apiVersion": KUBEADM, "kind": "JoinConfiguration", "nodeRegistration": _registration(context)}
    if context.host.inventory_name in context.inputs.control_plane:
        document["controlPlane"] = {"localAPIEndpoint": {"advertiseAddress": context.address}}
    return document


def for_kubelet(host: Host) -> Object:
    """It is laid over what kubeadm writes."""
    own: Object = {"cgroupDriver": "systemd", "failSwapOn": False, "serializeImagePulls": False}
    if not membership.status(host)["cgroup_v2"]:
        # With cgroup v1, systemd's driver loses some processes from their device cgroup.
        own |= {"cgroupDriver": "cgroupfs", "failCgroupV1": False}
    if host.is_gpu_node:
        own["topologyManagerPolicy"] = "best-effort"
    kind = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    return merged(own, host.settings["kubernetes_kubelet_config"]) | kind


def for_containerd(host: Host, has_gpu_plugin: bool) -> str:
    """runc stays the default. NVIDIA's runtime would give any pod the GPUs that its environment names."""

    def runtime(**options: str) -> Object:
        options_with_driver = {"SystemdCgroup": membership.status(host)["cgroup_v2"], **options}
        return {
            "runtime_type": "io.containerd.runc.v2",
            "base_runtime_spec": str(places.POD_SPEC),
            "options": options_with_driver,
        }

    runtimes = {"runc": runtime()}
    if has_gpu_plugin:
        runtimes[NVIDIA_RUNTIME] = runtime(BinaryName="/usr/bin/nvidia-container-runtime")
    plugins = {
        "io.containerd.cri.v1.images": {
            "pinned_images": {"sandbox": places.PAUSE_IMAGE},
            "registry": {"config_path": REGISTRIES},
        },
        "io.containerd.cri.v1.runtime": {
            "enable_cdi": True,
            "cni": {"bin_dirs": ["/opt/cni/bin", "/usr/lib/cni"]},
            "containerd": {"default_runtime_name": "runc", "runtimes": runtimes},
        },
    }
    return as_toml(merged({"version": 3, "plugins": plugins}, host.settings["kubernetes_containerd_config"]))


def for_mirror(url: str) -> str:
    """With a path, the address is taken as it is. Otherwise containerd adds /v2."""
    has_path = url.rstrip("/").count("/") > 2
    return as_toml({"host": {url: {"capabilities": ["pull", "resolve"], "override_path": has_path}}})


def as_toml(table: Mapping[str, Any]) -> str:
    return HEADER + "".join(f"{line}\n" for line in _toml_lines(table, []))


def _toml_lines(table: Mapping[str, Any], path: list[str]) -> Iterator[str]:
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if path and (values or not table):
        yield f"\n[{'.'.join(path)}]"
    yield from (f"{_toml_value(str(key))} = {_toml_value(value)}" for key, value in values.items())
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, [*path, _toml_value(str(key))])


def _toml_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    if not isinstance(value, (str, int, float)):
        raise Refusal("kubernetes_containerd_config has a list that holds more than text and numbers. Simplify it.")
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _registration(context: HostContext) -> Object:
    registration: Object = {"name": context.name, "criSocket": kubeadm.SOCKET}
    if context.host.runs_pods:
        registration["taints"] = []
    return registration


def _cluster(inputs: Inputs, version: str) -> Object:
    settings = inputs.settings
    fixed = {
        "apiVersion": KUBEADM,
        "kind": "ClusterConfiguration",
        "clusterName": slurm_values.cluster_name(settings),
        "kubernetesVersion": f"v{version}",
        "controlPlaneEndpoint": places.PROXY,
        "certificatesDir": str(places.PKI),
        "etcd": {"local": {"dataDir": str(places.ETCD_DATA)}},
        "networking": {
            "podSubnet": settings["kubernetes_pod_network"],
            "serviceSubnet": settings["kubernetes_service_network"],
        },
    }
    if displaced := _displaced(fixed, settings["kubernetes_kubeadm_config"]):
        raise Refusal(f"kubernetes_kubeadm_config cannot set {displaced[0]}, on which Railyard relies. Take it out.")
    return merged(settings["kubernetes_kubeadm_config"], fixed)


def _displaced(own: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    found = ["external"] if "external" in given else []
    for key in sorted(own.keys() & given.keys()):
        if isinstance(own[key], dict) and isinstance(given[key], dict):
            found += [f"{key}.{inner}" for inner in _displaced(own[key], given[key])]
        elif given[key] != own[key]:
            found.append(key)
    return found
