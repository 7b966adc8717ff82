"""The setting `network`: a machine's ports, bonds and VLANs, and their addresses."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...errors import Refusal
from .fields import Fields, mapping
from .rules import PortRule

BOND_CHOICES = {
    "bond_mode": ("802.3ad", "active-backup", "balance-rr", "balance-xor", "broadcast", "balance-tlb", "balance-alb"),
    "bond_lacp_rate": ("fast", "slow"),
    "bond_xmit_hash_policy": ("layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"),
}
BOND_MILLISECONDS = ("bond_miimon", "bond_updelay", "bond_downdelay")
OPTIONS = (
    *("ports", "parent", "vlan", "mtu", "subnet", "address", "address_column", "default_gateway"),
    *BOND_CHOICES,
    *BOND_MILLISECONDS,
)


@dataclass(frozen=True)
class Connection:
    """One entry of `network`. It has either `ports`, or `parent` and `vlan`."""

    name: str
    ports: PortRule | None
    # MAAS's own parameters. They are empty unless the ports form a bond.
    bond: Mapping[str, str | int]
    parent: str | None
    vlan: int | None
    mtu: int | None
    subnet: str | None
    # MAAS's word for the link: auto, dhcp or static. None means no address.
    mode: str | None
    fixed_address: str | None
    default_gateway: bool


def columns_named(value: Any) -> set[str]:
    """Return the columns of the rack sheet that a `network` takes addresses from."""
    entries = mapping("network", value).items()
    columns = (mapping(f"network.{name}", entry).get("address_column") for name, entry in entries)
    return {column for column in columns if isinstance(column, str) and column}


def read(value: Any, addresses: Mapping[str, str]) -> list[Connection]:
    """`addresses` are those of the machine's row, by column. A parent comes before its VLANs in the result."""
    connections = {
        name: _connection(name, Fields(f"network.{name}", entry, OPTIONS), addresses)
        for name, entry in mapping("network", value).items()
        if entry is not None
    }
    for connection in connections.values():
        if connection.parent is not None:
            _check_parent(connection, connections)
    return sorted(connections.values(), key=lambda connection: connection.parent is not None)


def _connection(name: str, given: Fields, addresses: Mapping[str, str]) -> Connection:
    bond = _bond(name, given)
    ports = None
    if "ports" in given.values:
        ports = PortRule.read(given.name_of("ports"), given.values["ports"], usual_count=2 if bond else 1)
    parent, vlan, subnet = given.text("parent"), given.whole_number("vlan", 1, 4094), given.text("subnet")
    is_sound = not (parent or vlan) if ports else parent and vlan and subnet and not bond
    if not is_sound:
        raise Refusal(f"{given.path} is neither ports nor a VLAN. Give it either ports, or parent, vlan and subnet.")
    mode, fixed_address = _address(given, addresses)
    if mode and not subnet:
        raise Refusal(f"{given.path} has an address and no subnet. Name the subnet.")
    if fixed_address and ports and ports.count > 1 and not bond:
        raise Refusal(f"{given.path} gives one address to several ports. Set bond_mode, or give each port an entry.")
    default_gateway = bool(given.flag("default_gateway"))
    if default_gateway and (mode not in ("auto", "static") or (ports and ports.count > 1 and not bond)):
        raise Refusal(f"{given.path} cannot have the default gateway. Give it one automatic or fixed address.")
    mtu = given.whole_number("mtu", 552, 65535)
    return Connection(name, ports, bond, parent, vlan, mtu, subnet, mode, fixed_address, default_gateway)


def _bond(name: str, given: Fields) -> dict[str, str | int]:
    values: dict[str, str | int | None] = {key: given.text(key, choices) for key, choices in BOND_CHOICES.items()}
    values |= {key: given.whole_number(key, 0, 10**6) for key in BOND_MILLISECONDS}
    bond = {key: value for key, value in values.items() if value is not None}
    looks_like_a_bond = bond or (name.startswith("bond") and "ports" in given.values)
    if looks_like_a_bond and "bond_mode" not in bond:
        raise Refusal(f"{given.path} has no bond_mode. Give the one that the switch expects, such as 802.3ad.")
    if bond and not re.fullmatch(r"[A-Za-z0-9_-]{1,15}", name):
        raise Refusal(f"{given.path} cannot be a bond's name. Use at most 15 letters, digits and hyphens.")
    return bond


def _address(given: Fields, addresses: Mapping[str, str]) -> tuple[str | None, str | None]:
    """Return the link's mode, and its fixed address."""
    text, column = given.text("address"), given.text("address_column")
    if not text and column:
        if column not in addresses:
            raise Refusal(
                f"the rack sheet has no address in the column {column}, which {given.path} needs."
                f" Fill it in, or set {given.path}.address to auto."
            )
        text = addresses[column]
    text = text or ("auto" if given.text("subnet") else "none")
    if text in ("auto", "dhcp", "none"):
        return (None if text == "none" else text), None
    try:
        return "static", str(ipaddress.ip_interface(text).ip)
    except ValueError:
        raise Refusal(f"{given.path}.address cannot be {text!r}. Give an IP address, auto, dhcp or none.") from None


def _check_parent(child: Connection, connections: Mapping[str, Connection]) -> None:
    path, parent = f"network.{child.name}", connections.get(child.parent or "")
    if parent is None or parent.ports is None or (parent.ports.count > 1 and not parent.bond):
        raise Refusal(f"{path}.parent is {child.parent}. Name an entry of network that is one port or a bond.")
    if child.mtu and parent.mtu and child.mtu > parent.mtu:
        raise Refusal(f"{path} has a larger MTU than its parent {parent.name}. Raise that of the parent.")
    if parent.bond and len(f"{parent.name}.{child.vlan}") > 15:
        raise Refusal(f"{parent.name}.{child.vlan} is too long for an interface's name. Shorten the bond's name.")
    if sum((other.parent, other.vlan) == (child.parent, child.vlan) for other in connections.values()) > 1:
        raise Refusal(f"network has the VLAN {child.vlan} on {parent.name} twice. Remove one of the entries.")
