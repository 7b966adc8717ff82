"""What each host is in Kubernetes now, and what the cluster as a whole runs."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ....module_utils.errors import Refusal
from ....module_utils.records import CONTROL_PLANE, KUBERNETES_NODES, SLURMD_DROP_IN, KubernetesStatus, Node
from .. import node_network
from ..context import HostContext
from ..inputs import Host, Inputs
from . import releases

Step = Literal["init", "join"]
UNTOUCHED = KubernetesStatus(
    is_ours=False,
    is_joined=False,
    runs_pods=False,
    kubelet_version=None,
    api_version=None,
    authority=None,
    has_etcd_data=False,
    has_snapshot=False,
    has_access=False,
    cgroup_v2=True,
)
LOST = (
    "Kubernetes's control plane has lost its data, and an empty one would end every pod. "
    "Run the playbook restore (docs/kubernetes-operations.md, which also says how to start afresh)."
)


def status(host: Host) -> KubernetesStatus:
    return host.stack.get("kubernetes", UNTOUCHED)


def with_hosts_as_they_are(inputs: Inputs) -> Inputs:
    """A host stays with its old scheduler until the role handover has taken that off, so no GPU is offered twice."""
    return replace(inputs, hosts=list(map(_as_it_is, inputs.hosts)))


def _as_it_is(host: Host) -> Host:
    found = status(host)
    if host.runs_pods and SLURMD_DROP_IN in host.stack.get("hooks", []):
        return replace(host, groups=[group for group in host.groups if group != KUBERNETES_NODES], leaves="Slurm")
    if found["is_ours"] and not host.is_in_kubernetes:
        kept = CONTROL_PLANE if found["api_version"] and not found["runs_pods"] else KUBERNETES_NODES
        return replace(host, groups=[*host.groups, kept], leaves="Kubernetes")
    return host


def is_member(context: HostContext) -> bool:
    """A GPU node joins only once it has its drivers, since no health agent watches it before."""
    host = context.host
    is_ready = CONTROL_PLANE in host.groups or node_network.is_known(context) or status(host)["is_joined"]
    return bool(context.inputs.control_plane) and host.is_in_kubernetes and is_ready


def is_worker(node: Node) -> bool:
    return "kubernetes" in node and KUBERNETES_NODES in node["groups"]


def is_created(inputs: Inputs) -> bool:
    stored = inputs.stored.kubernetes if inputs.stored else None
    return bool(stored and stored["is_created"])


def api_versions(inputs: Inputs) -> dict[str, str]:
    """Of each control-plane host that has joined. For one that is not in this run, its record tells."""
    versions = {}
    for name in inputs.control_plane:
        if host := inputs.hosts_by_name.get(name):
            if status(host)["is_joined"] and (version := status(host)["api_version"]):
                versions[name] = version
        elif is_created(inputs) and (node := inputs.records_by_host.get(name)) and "kubernetes" in node:
            versions[name] = node["kubernetes"]["version"]
    return versions


def cluster_version(inputs: Inputs) -> str:
    """What the oldest API server runs. Only the playbook upgrade moves that to kubernetes_version."""
    return min(api_versions(inputs).values(), key=releases.parse, default=inputs.settings["kubernetes_version"])


def kubelet_version(host: Host, inputs: Inputs) -> str:
    present = status(host)["kubelet_version"] if status(host)["is_joined"] else None
    return max(filter(None, [present, cluster_version(inputs)]), key=releases.parse)


def step(host: Host, inputs: Inputs) -> Step | None:
    """What kubeadm has to do on the host. Raises Refusal where that could harm what is there."""
    found, is_control_plane = status(host), host.inventory_name in inputs.control_plane
    stored = inputs.stored.kubernetes if inputs.stored else None
    if found["is_joined"]:
        if not stored or found["authority"] not in (None, stored["authority"]):
            fix = "If it is this cluster's, run the playbook restore; otherwise run `kubeadm reset` there."
            raise Refusal(f"It belongs to a Kubernetes whose keys the controller does not have. {fix}")
        if is_control_plane != bool(found["api_version"]) or (
            is_control_plane and host.runs_pods != found["runs_pods"]
        ):
            raise Refusal("A member cannot change its part in Kubernetes's control plane. Put its groups back.")
        return None
    if not is_control_plane or api_versions(inputs):
        return "join"
    if host.inventory_name != _founder(inputs):
        return "join"
    if is_created(inputs) and not (found["has_etcd_data"] or found["has_snapshot"]):
        raise Refusal(LOST)
    return "init"


def _founder(inputs: Inputs) -> str:
    """Of a control plane in which no host has joined, the one that holds its data, or else the first."""
    in_run = (inputs.hosts_by_name[name] for name in inputs.control_plane if name in inputs.hosts_by_name)
    with_data = (host for host in in_run if status(host)["has_etcd_data"] or status(host)["has_snapshot"])
    return next((host.inventory_name for host in with_data), inputs.control_plane[0])
