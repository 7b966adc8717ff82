"""What the controller keeps of a member, from which the cluster's objects are made whichever hosts are in a run."""

from __future__ import annotations

import hashlib
import re

from ....module_utils.hardware.catalog import MELLANOX, gpu_model
from ....module_utils.kubernetes import places, volumes
from ....module_utils.records import KubernetesMember, Node
from .. import mounts
from ..context import HostContext
from . import membership

MODEL, RDMA, NVLINK_DOMAIN = (f"{places.DOMAIN}/{name}" for name in ("model", "rdma", "nvlink-domain"))
# Level 1 is the leaf.
SWITCH = f"{places.DOMAIN}/switch-{{}}"
SLINKY_SET = f"{places.DOMAIN}/slinky"


def of(context: HostContext, node: Node) -> KubernetesMember:
    host, inputs, found = context.host, context.inputs, membership.status(context.host)
    running = (found["api_version"] or found["kubelet_version"]) if found["is_joined"] else None
    shared = shared_mounts(context) if host.runs_pods else {}
    labels = {volumes.mount_label(path): "true" for path in shared}
    if host.runs_pods:
        labels |= {SWITCH.format(level): label_value(name) for level, name in enumerate(node["switches"], 1)}
        labels |= _hardware_labels(context, node)
        if inputs.settings["slinky_enabled"] and host.settings["slinky_node"]:
            labels[SLINKY_SET] = _slinky_set(context, labels)
    return KubernetesMember(
        version=running or membership.cluster_version(inputs),
        labels=host.settings["kubernetes_labels"] | labels,
        mounts=shared,
    )


def shared_mounts(context: HostContext) -> dict[str, bool]:
    """Each with whether it is writable."""
    decided = context.ask(mounts.decide)
    read_only = {mount["path"]: False for mount in decided.required if mount["shared"] and mount["read_only"]}
    return read_only | dict.fromkeys(decided.shared_writable, True)


def label_value(text: str) -> str:
    """A name that is too long ends with a digest, so that two never become one."""
    value = re.sub(r"[^A-Za-z0-9_.-]", "-", text).strip("_.-")
    return value if len(value) <= 63 else f"{value[:54]}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def _hardware_labels(context: HostContext, node: Node) -> dict[str, str]:
    host, labels = context.host, {}
    if host.is_gpu_node and (gpus := host.machine["gpus"]):
        labels[MODEL] = label_value(gpu_model(gpus[0], host.settings["nvidia_gpu_models"]).type)
        labels[places.GPU_COUNT_LABEL] = str(len(gpus))
        if context.inputs.settings["kubernetes_gpu_plugin"]:
            labels[places.GPU_PLUGIN_LABEL] = "true"
    if any(adapter["vendor"] == MELLANOX and adapter["rdma_name"] for adapter in host.machine["adapters"]):
        labels[RDMA] = "true"
    if node["nvlink_domain"]:
        labels[NVLINK_DOMAIN] = label_value(node["nvlink_domain"])
    return labels


def _slinky_set(context: HostContext, labels: dict[str, str]) -> str:
    """Nodes with the same GPUs, mounts and partitions form one of Slinky's node sets."""
    partitions = context.inputs.settings["slurm_partitions"]
    groups = sorted({group for partition in partitions for group in partition["groups"]} & set(context.host.groups))
    alike = repr((labels.get(places.GPU_COUNT_LABEL), RDMA in labels, groups, sorted(shared_mounts(context).items())))
    model = re.sub("[^a-z0-9]", "", labels.get(MODEL, "cpu").lower())[:20]
    return f"{model}-{hashlib.sha256(alike.encode()).hexdigest()[:6]}"
