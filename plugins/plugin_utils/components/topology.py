"""What a host gets once its drivers are loaded: its IPoIB addresses, and a part in reading the fabric."""

from __future__ import annotations

import ipaddress
from typing import TypedDict

from ...module_utils.errors import Finding, Refusal
from ...module_utils.records import IPOIB_AT_BOOT
from ..planning import fabric, node_network
from ..planning.component import Component
from ..planning.context import ClusterContext, HostContext
from ..planning.inputs import Host
from . import rdma


class Plan(TypedDict):
    node_name: str
    sysfs: str
    # Its minor numbers and adapter names are known, so the rest of the plan could be made.
    is_known: bool
    # This run loads drivers, so discovery has to look again.
    awaits_drivers: bool
    # So does a move between Slurm and Kubernetes.
    changes_scheduler: bool
    # Each interface's address.
    ipoib: dict[str, str]
    removes_ipoib: bool


class ClusterPlan(TypedDict):
    # A few hosts that could read the fabric, best first, with their adapters.
    scanners: dict[str, list[str]]
    must_scan: bool


def plan_host(context: HostContext) -> Plan:
    host, is_known = context.host, node_network.is_known(context)
    if not is_known and context.inputs.second_pass:
        cause = "Its Slurm and NCCL settings are not yet knowable"
        context.warn(cause, "They follow from the drivers that a real run loads.")
    return Plan(
        node_name=context.name,
        sysfs=host.settings["preflight_sysfs"],
        is_known=is_known,
        awaits_drivers=not is_known or context.ask(rdma.plan_host)["needs_reboot"],
        changes_scheduler=host.leaves is not None,
        ipoib=_ipoib(host, context.address) if is_known and not context.inputs.for_image else {},
        removes_ipoib=not host.settings["rdma_ipoib_networks"] and IPOIB_AT_BOOT in host.stack.get("hooks", []),
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    if cluster.inputs.alone:
        return ClusterPlan(scanners={}, must_scan=False)
    return ClusterPlan(
        scanners=fabric.scanners(cluster.inputs, [context.host for context in cluster.hosts.values()]),
        must_scan=cluster.inputs.settings["slurm_topology"] == "infiniband",
    )


def ipoib_address(network: str, cluster_address: str) -> str:
    """A node has the same host part on every rail as in its cluster address, so no list of addresses is kept."""
    try:
        import netaddr
    except ImportError:
        raise Refusal("rdma_ipoib_networks needs netaddr. Install it with pip, beside ansible-core.") from None
    rail = netaddr.IPNetwork(network).cidr
    offset = int(netaddr.IPAddress(cluster_address)) % rail.size
    if offset in (0, rail.size - 1):
        raise Refusal(f"{cluster_address} has no usable counterpart in {rail}. Make rdma_ipoib_networks larger.")
    return f"{rail[offset]}/{rail.prefixlen}"


def check_ipoib(hosts: list[Host], addresses: dict[str, str]) -> list[Finding]:
    """`addresses` are those of all hosts, also outside this run."""
    found = []
    networks = {network for host in hosts for network in host.settings["rdma_ipoib_networks"]}
    for size in {ipaddress.IPv4Network(network, strict=False).num_addresses for network in networks}:
        owners: dict[int, str] = {}
        for name, address in addresses.items():
            if (first := owners.setdefault(int(ipaddress.IPv4Address(address)) % size, name)) != name:
                cause = f"It and {first} would get the same IPoIB address"
                found.append(Finding(name, cause, "Make rdma_ipoib_networks as large as the cluster's network."))
    return found


def _ipoib(host: Host, address: str) -> dict[str, str]:
    networks, adapters = host.settings["rdma_ipoib_networks"], node_network.fabric_adapters(host)
    interfaces = [
        adapter["interface"] for adapter in adapters if adapter["kind"] == "infiniband" and adapter["interface"]
    ]
    # A login node with one adapter joins the first rail.
    if len(networks) > len(interfaces) and host.is_gpu_node:
        raise Refusal(f"It has {len(interfaces)} IPoIB interfaces for {len(networks)} rdma_ipoib_networks. List fewer.")
    return {name: ipoib_address(network, address) for name, network in zip(interfaces, networks, strict=False)}


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    works_alone=True,
    idle_results=("topology_addressed", "ipoib_removed"),
)
