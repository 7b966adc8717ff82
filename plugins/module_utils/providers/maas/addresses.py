"""Checks that MAAS can give every address that a run will ask it for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from ...errors import Finding
from .network_settings import Connection
from .records import NOT_COMMISSIONED, Machine, Subnet, links_of
from .region import Region

# The kind of address that MAAS only saw in use, and does not keep for anybody.
DISCOVERED = 6


class Need(NamedTuple):
    name: str
    network: list[Connection]
    machine: Machine | None
    will_deploy: bool


def check(needs: list[Need], region: Region) -> tuple[list[Finding], list[str]]:
    """Return the problems, and notices."""
    fixed: dict[str, dict[str, str]] = defaultdict(dict)
    automatic: dict[str, list[str]] = defaultdict(list)
    for need in needs:
        held = {link.get("ip_address") for link in links_of(need.machine)} if need.machine else set()
        for connection in need.network:
            if connection.subnet and connection.fixed_address and connection.fixed_address not in held:
                fixed[region.subnet(connection.subnet)["cidr"]][connection.fixed_address] = need.name
        for cidr in _new_automatic_addresses(need, region) if need.will_deploy else []:
            automatic[cidr].append(need.name)
    problems = [problem for cidr, own in fixed.items() for problem in _check_fixed(region.subnet(cidr), own, region)]
    notices = []
    for cidr, names in automatic.items():
        path = f"subnets/{region.subnet(cidr)['id']}/"
        ranges = region.maas.listing(region.maas.get(path, {"op": "unreserved_ip_ranges"}))
        at_risk = [each for each in fixed[cidr] if any(_is_within(each, span["start"], span["end"]) for span in ranges)]
        free = sum(span["num_addresses"] for span in ranges) - len(at_risk)
        if free < len(names):
            cause = f"{cidr} has {free} free addresses, and this run needs {len(names)}"
            problems += [Finding(name, cause, "Free some in MAAS, or shrink its ranges.") for name in names]
        elif at_risk:
            notices.append(
                f"MAAS may hand out a fixed address in {cidr}, such as {at_risk[0]}, before its machine is ready."
                " Put the fixed addresses in a reserved range."
            )
    return problems, notices


def _new_automatic_addresses(need: Need, region: Region) -> list[str]:
    """Return a subnet's CIDR for each automatic address that the machine will take beyond those it has."""
    links = [link for link in links_of(need.machine) if link["mode"] == "auto"] if need.machine else []
    wanted = _boot_addresses(need, region)
    for connection in need.network:
        if connection.subnet and connection.mode == "auto":
            count = connection.ports.count if connection.ports and not connection.bond else 1
            wanted += [region.subnet(connection.subnet)["cidr"] for _ in range(count)]
    for link in links:
        if link.get("ip_address") and link["subnet"]["cidr"] in wanted:
            wanted.remove(link["subnet"]["cidr"])
    return wanted


def _boot_addresses(need: Need, region: Region) -> list[str]:
    """Return the subnets of the automatic addresses that MAAS gives unasked, and that `network` leaves in place."""
    # Before commissioning no rule can be tried, so this errs towards an entry taking the boot port.
    if any(region.subnet(each.subnet)["vlan"]["dhcp_on"] if each.subnet else each.bond for each in need.network):
        return []
    if need.machine is None or need.machine["status"] in NOT_COMMISSIONED:
        # It will get an address where it boots. With several such subnets, nothing says yet which one that is.
        with_dhcp = [each["cidr"] for each in region.subnets if each["vlan"]["dhcp_on"] and "." in each["cidr"]]
        return with_dhcp if len(with_dhcp) == 1 else []
    boot_port = need.machine["boot_interface"]
    links = boot_port["links"] if need.network and boot_port else links_of(need.machine)
    return [link["subnet"]["cidr"] for link in links if link["mode"] == "auto"]


def _check_fixed(subnet: Subnet, names_by_address: dict[str, str], region: Region) -> Iterator[Finding]:
    maas, network = region.maas, ip_network(subnet["cidr"])
    dynamic = [span for span in maas.listing(maas.get("ipranges/")) if span["type"] == "dynamic"]
    holders = {
        record["ip"]: record.get("node_summary", {}).get("hostname") or record.get("user") or "something else"
        for record in maas.listing(maas.get(f"subnets/{subnet['id']}/", {"op": "ip_addresses"}))
        if record["alloc_type"] != DISCOVERED
    }
    if subnet["gateway_ip"]:
        holders[subnet["gateway_ip"]] = "the gateway"
    for address, name in names_by_address.items():
        is_an_end = network.num_addresses > 2 and ip_address(address) in (network[0], network[-1])
        if ip_address(address) not in network or is_an_end:
            yield Finding(name, f"{address} is no host's address in {network}", "Correct the address or the subnet.")
        elif address in holders:
            yield Finding(name, f"MAAS has given {address} to {holders[address]}", "Choose another address.")
        elif any(_is_within(address, span["start_ip"], span["end_ip"]) for span in dynamic):
            yield Finding(name, f"{address} is in a range that MAAS keeps for DHCP", "Choose another address.")


def _is_within(address: str, first: str, last: str) -> bool:
    same_family = ip_address(address).version == ip_address(first).version
    return same_family and int(ip_address(first)) <= int(ip_address(address)) <= int(ip_address(last))
