"""Each node's place in the network, for Slurm's topology.conf and Kubernetes's labels."""

from __future__ import annotations

from contextlib import suppress

from ...module_utils.errors import Finding, Refusal
from ...module_utils.records import Adapter, Node, is_scheduled
from ...module_utils.topology import ibnetdiscover, pairing, tree
from . import identity, node_network
from .inputs import Host, Inputs

MAX_SCANNERS = 5


def scanners(inputs: Inputs, hosts: list[Host]) -> dict[str, list[str]]:
    """A few hosts that could run ibnetdiscover, best first, with their adapters. Virtual machines usually cannot."""
    source, found = inputs.settings["slurm_topology"], {}
    for host in sorted(hosts, key=lambda host: not host.stack["active_adapters"]):
        if "gpu_nodes" in host.groups and (
            source == "infiniband" or (source == "auto" and not host.machine["virtual"])
        ):
            adapters = _adapters(host) or [a for a in host.machine["adapters"] if not a["manages_nvlink"]]
            if bus_ids := [adapter["bus_id"] for adapter in adapters if adapter["kind"] == "infiniband"]:
                found[host.inventory_name] = bus_ids
        if len(found) == MAX_SCANNERS:
            break
    return found


def locate(inputs: Inputs, hosts: list[Host], stored: dict[str, Node]) -> tuple[dict[str, list[str]], list[Finding]]:
    """Returns each host's switches, leaf first. A host that cannot be seen now keeps its recorded place."""
    source = inputs.settings["slurm_topology"]
    placement, warnings = tree.Placement({}, {}), []
    if inputs.fabric_scan is not None:
        try:
            placement = _from_infiniband(inputs.fabric_scan, hosts, stored)
        except Refusal as error:
            warnings.append(
                Finding("", f"The InfiniBand fabric could not be read: {error}", "Nodes keep their places.")
            )
    elif source == "lldp":
        placement = tree.place(
            {identity.node_name(host): _lldp_switches(host) for host in hosts if host.is_compute_node}, {}
        )
    paths = {}
    for host in hosts:
        name = identity.node_name(host)
        recorded = stored[name]["switches"] if name in stored and source != "variables" else []
        # Discovered names begin with their level; any other recorded name came from a variable that is gone now.
        recorded = recorded if recorded and recorded[0].startswith("leaf-") else []
        found = host.settings["slurm_switches"] or placement.paths.get(name) or recorded
        found = found or host.settings["railyard_placement"]
        paths[name] = found if host.is_compute_node and source != "none" else []
        if name in placement.oddities:
            cause = f"It is cabled unlike its peers: it has {placement.oddities[name]}"
            warnings.append(Finding(host.inventory_name, cause, "Check its cables."))
        elif not paths[name] and "gpu_nodes" in host.groups and (placement.paths or source == "lldp"):
            fix = "Check its links and run again, or set slurm_switches."
            warnings.append(Finding(host.inventory_name, "Its place in the network is not known", fix))
    return paths, warnings


def _adapters(host: Host) -> list[Adapter]:
    with suppress(Refusal):  # Reported with the node's NCCL plan.
        return node_network.fabric_adapters(host)
    return []


def _lldp_switches(host: Host) -> set[str]:
    neighbours = host.stack["lldp_switches"]
    on_fabric = {neighbours[name] for adapter in _adapters(host) if (name := adapter["interface"]) in neighbours}
    return on_fabric or set(neighbours.values())


def _from_infiniband(scan: dict[str, str], hosts: list[Host], stored: dict[str, Node]) -> tree.Placement:
    if scan.get("error"):
        raise Refusal(scan["error"])
    fabric = ibnetdiscover.parse(scan["output"])
    # Recorded nodes take part, so that a run with --limit judges a node's cabling by all its peers.
    adapters = {name: pairing.compute_adapters(node["machine"]) for name, node in stored.items() if is_scheduled(node)}
    adapters |= {identity.node_name(host): _adapters(host) for host in hosts if host.is_compute_node}
    by_description = fabric.leaves_by_host()
    leaves = {
        name: {leaf for card in cards for leaf in fabric.adapter_switches.get(card["guid"] or "", ())}
        or by_description.get(name, set())
        for name, cards in adapters.items()
    }
    fully_cabled = {name for name, cards in adapters.items() if len(leaves[name]) == len(cards)}
    return tree.place(leaves, fabric.switch_links, fully_cabled)
