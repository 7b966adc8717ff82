"""Each host's name and address in the cluster, and that no two of them clash."""

from __future__ import annotations

import ipaddress
from collections import Counter

from ...module_utils.errors import Finding
from ...module_utils.records import Node
from ...module_utils.slurm.syntax import NODE_NAME
from .inputs import Host, StoredState


def node_name(host: Host) -> str:
    """A host that is listed by its address keeps the name that it has."""
    name = host.status["hostname"] if _is_address(host.inventory_name) else host.inventory_name
    return name.partition(".")[0].lower()


def cluster_address(host: Host, stored: Node | None) -> str | None:
    addresses = host.status["addresses"]
    if network := host.settings["railyard_network"]:
        return next((a for a in addresses if ipaddress.ip_address(a) in ipaddress.ip_network(network, False)), None)
    # The recorded address comes first, so that an operator who connects another way changes nothing.
    choices = [stored["address"] if stored else None, host.connection_address, host.status["default_address"]]
    return next((address for address in [*choices, *addresses] if address in addresses), None)


def check_identity(host: Host, address: str | None) -> list[Finding]:
    found = []
    name = node_name(host)
    if not NODE_NAME.fullmatch(name) or name in ("localhost", "all", "default"):
        fix = "Give it an inventory name of letters, digits and hyphens, with its address in ansible_host."
        found.append(Finding(host.inventory_name, f"{name!r} cannot be a node's name", fix))
    if address is None:
        network = host.settings["railyard_network"]
        cause = f"It has no IPv4 address in {network}" if network else "`ip address` shows no IPv4 address"
        found.append(Finding(host.inventory_name, cause, "Give it one, or correct railyard_network."))
    return found


def check_duplicates(hosts: list[Host], addresses: dict[str, str | None]) -> list[Finding]:
    """Finds two hosts of this run that clash. That stops the run, since no rule can say which was meant."""
    found = []
    seen: dict[object, str] = {}
    for host in hosts:
        name, address = host.inventory_name, addresses[host.inventory_name]
        # Cloned images share a machine id and containers share a boot id, so it takes both.
        machine = (host.machine["machine_id"], host.status["boot_id"])
        if (first := seen.setdefault(machine, name)) != name:
            found.append(Finding(name, f"It is the same machine as {first}", "Keep one name, in all its groups."))
        elif (first := seen.setdefault(("name", node_name(host)), name)) != name:
            found.append(Finding(name, f"It and {first} would both be called {node_name(host)}", "Rename one."))
        elif address and (first := seen.setdefault(("address", address), name)) != name:
            found.append(Finding(name, f"It and {first} both have the address {address}", "Set railyard_network."))
    return found


def check_against_records(
    hosts: list[Host], addresses: dict[str, str | None], stored: dict[str, Node]
) -> list[Finding]:
    in_run = {node_name(host) for host in hosts}
    owners = {node["address"]: name for name, node in stored.items() if name not in in_run}
    return [
        Finding(
            host.inventory_name,
            f"Its address is on record for {owner}",
            f"If it is that machine, call it {owner}. If {owner} is gone, run remove_nodes for it.",
        )
        for host in hosts
        if (owner := owners.get(addresses[host.inventory_name] or ""))
    ]


def check_moves(hosts: list[Host], stored: StoredState) -> list[Finding]:
    """Finds a node that the inventory now lists under another node's name. Both would lose their jobs."""
    machine_ids = Counter(node["machine"]["machine_id"] for node in stored.nodes.values())
    by_machine = {node["machine"]["machine_id"]: name for name, node in stored.nodes.items()}
    found = []
    for host in hosts:
        if not stored.cluster or host.status["cluster_id"] != stored.cluster["id"]:
            continue
        # Its host name tells which node it is. A copy of its disk has that name too, but another address.
        known_as, machine_id = host.status["hostname"].partition(".")[0], host.machine["machine_id"]
        if known_as not in stored.nodes and machine_ids[machine_id] == 1:
            known_as = by_machine[machine_id]
        record, name = stored.nodes.get(known_as), node_name(host)
        if record and known_as != name and name in stored.nodes and record["address"] in host.status["addresses"]:
            fix = f"Correct its ansible_host. To rename it, run the playbook remove_nodes for {known_as} first."
            found.append(Finding(host.inventory_name, f"It is the machine that the cluster knows as {known_as}", fix))
    return found


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
