"""One node's NCCL files and IPoIB addresses. They need the names that loaded drivers give to adapters."""

from __future__ import annotations

import ipaddress
from typing import Any

from ...module_utils.errors import Finding, Refusal, some_of
from ...module_utils.hardware.catalog import AMAZON, gpu_model
from ...module_utils.hardware.nvidia_smi import sysfs_bus_id
from ...module_utils.records import Adapter
from ...module_utils.text import HEADER
from ...module_utils.topology import nccl_files, nccl_xml, pairing
from .inputs import Host

TOPOLOGY_FILE = "/etc/nccl/topology.xml"


def declared_adapters(host: Host) -> list[str]:
    return host.settings["nccl_adapters"] or [name for row in host.settings["nccl_pairing"] for name in row["adapters"]]


def fabric_adapters(host: Host) -> list[Adapter]:
    declared = declared_adapters(host)
    if declared and host.machine["gpus"]:
        return _find(declared, host.machine["adapters"], "adapter")
    return pairing.compute_adapters(host.machine)


def plan_network(host: Host, address: str) -> tuple[dict[str, Any], list[Finding]]:
    """Returns the plan and its warnings, or raises Refusal."""
    settings = host.settings
    warnings: list[tuple[str, str]] = []
    adapters = fabric_adapters(host)
    if "gpu_nodes" not in host.groups:
        return {"ipoib": _ipoib(host, adapters, address)}, []
    if nameless := [adapter["bus_id"] for adapter in adapters if not adapter["rdma_name"]]:
        raise Refusal(f"The adapter {some_of(nameless)} is no RDMA device. Load its driver, or do not name it.")
    flat = pairing.has_flat_view(host.machine, adapters)
    xml = _declared_topology(host, warnings)
    mode = settings["nccl_topology"]
    if xml is None and mode == "always":
        xml = nccl_files.from_discovered_tree(host.machine, adapters)
    in_force = xml is not None and (mode == "always" or (mode == "auto" and flat))
    # On AWS, the EFA plugin brings the instance type's own file.
    image_file = host.stack.get("foreign_nccl", {}).get("NCCL_TOPO_FILE")
    if mode == "auto" and flat and xml is None and not image_file and adapters[0]["vendor"] != AMAZON:
        cause = "This virtual machine hides its PCIe switches, so NCCL will turn GPUDirect off"
        warnings.append((cause, "Give the provider's nccl_topology_file, or nccl_pairing."))
    if mode == "auto" and xml and not flat:
        warnings.append(
            ("Its topology file is not in force, as NCCL sees the real one", "To force it, set nccl_topology: always.")
        )
    # What the operator chose comes before the image's own settings.
    declared = set(settings["nccl_conf"])
    if in_force or mode == "never":
        declared.add("NCCL_TOPO_FILE")
    if declared_adapters(host):
        declared.add("NCCL_IB_HCA")
    plan = {
        "nccl_declared": sorted(declared),
        "nccl_topology_state": "file" if xml else "ignored" if image_file == TOPOLOGY_FILE else "absent",
        "nccl_conf": HEADER
        + nccl_files.nccl_conf(adapters, TOPOLOGY_FILE if in_force else None, settings["nccl_conf"]),
        "nccl_topology": xml,
        "ipoib": _ipoib(host, adapters, address),
    }
    return plan, [Finding(host.inventory_name, cause, fix) for cause, fix in warnings]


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


def _ipoib(host: Host, adapters: list[Adapter], address: str) -> dict[str, str]:
    networks = host.settings["rdma_ipoib_networks"]
    interfaces = [
        adapter["interface"] for adapter in adapters if adapter["kind"] == "infiniband" and adapter["interface"]
    ]
    # A login node with one adapter joins the first rail.
    if len(networks) > len(interfaces) and "gpu_nodes" in host.groups:
        raise Refusal(f"It has {len(interfaces)} IPoIB interfaces for {len(networks)} rdma_ipoib_networks. List fewer.")
    return {name: ipoib_address(network, address) for name, network in zip(interfaces, networks, strict=False)}


def _declared_topology(host: Host, warnings: list[tuple[str, str]]) -> str | None:
    machine = host.machine
    if host.topology_file is not None:
        try:
            system = nccl_xml.parse(host.topology_file.encode())
        except nccl_xml.Rejected as error:
            raise Refusal(
                f"In nccl_topology_file, {error}. NCCL would fail or misread it: correct that file."
            ) from error
        present = {device["bus_id"] for device in [*machine["gpus"], *machine["adapters"]]}
        if strangers := sorted(nccl_xml.device_bus_ids(system) - present):
            raise Refusal(
                f"nccl_topology_file names devices that it lacks: {some_of(strangers)}. Give this model's file."
            )
        remarks = (text.rpartition(". ") for text in nccl_xml.warnings(system))
        warnings += [(f"In nccl_topology_file, {cause}", f"{fix}.") for cause, _, fix in remarks]
        return host.topology_file
    if not host.settings["nccl_pairing"]:
        return None
    groups = []
    for row in host.settings["nccl_pairing"]:
        gpus = _find(row["gpus"], machine["gpus"], "GPU")
        numa_node = max(0, gpus[0]["numa_node"] if gpus else 0) if row["numa_node"] is None else row["numa_node"]
        groups.append(nccl_files.Group(numa_node, gpus, _find(row["adapters"], machine["adapters"], "adapter")))
    if sorted(gpu["bus_id"] for group in groups for gpu in group.gpus) != sorted(
        gpu["bus_id"] for gpu in machine["gpus"]
    ):
        raise Refusal("nccl_pairing must name each of its GPUs once. Put GPUs that share a switch in one entry.")
    xml = nccl_files.from_groups(groups, gpu_model(machine["gpus"][0]).link_speed)
    try:
        nccl_xml.parse(xml.encode())
    except nccl_xml.Rejected as error:
        raise Refusal(f"nccl_pairing gives a bad file ({error}). Name each adapter once.") from error
    return xml


def _find(names: list[str], devices: list[Any], kind: str) -> list[Any]:
    by_name = {key: device for device in devices for key in (device["bus_id"], device.get("rdma_name")) if key}
    keys = []
    for name in names:
        try:
            keys.append(
                sysfs_bus_id(name if name.count(":") == 2 else f"0:{name}") if "." in name else name.removesuffix(":1")
            )
        except ValueError:
            keys.append(name)
    if missing := [name for name, key in zip(names, keys, strict=True) if key not in by_name]:
        known = some_of([device.get("rdma_name") or device["bus_id"] for device in devices])
        raise Refusal(f"It has no {kind} {some_of(missing)}. Choose from {known}.")
    return [by_name[key] for key in dict.fromkeys(keys)]
