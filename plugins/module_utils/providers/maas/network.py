"""Compares a machine's interfaces with its `network`, and gives the requests that would make them agree."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...errors import Refusal
from .client import Request
from .network_settings import Connection
from .records import Interface, Link, Machine, Subnet, Vlan
from .region import Region
from .rules import is_boot_port


class Target(NamedTuple):
    """One interface as it should be. An entry with several ports and no bond gives one for each port."""

    connection: Connection
    name: str
    # None while the bond or the VLAN interface does not exist in the right form.
    present: Interface | None
    ports: list[Interface]
    vlan: Vlan | None
    subnet: Subnet | None


def corrections(machine: Machine, network: list[Connection], region: Region) -> list[Request]:
    """Only the first can be sent as it is, because later ones may need an id that it creates."""
    if not network:
        return []
    targets = _targets(machine, network, region)
    return [
        *_removals(machine, targets),
        *_unlinks(machine, targets),
        *(request for target in targets for request in _creation(machine, target, targets)),
        *(request for target in targets for request in _linking(machine, target)),
    ]


def _targets(machine: Machine, network: list[Connection], region: Region) -> list[Target]:
    targets: list[Target] = []
    for connection in network:
        subnet = region.subnet(connection.subnet) if connection.subnet else None
        if connection.ports is None:
            targets.append(_vlan_target(machine, connection, subnet, targets))
            continue
        ports = connection.ports.choose(machine, f"network.{connection.name}.ports")
        _require_unused(connection, ports, targets)
        groups = [ports] if connection.bond else [[port] for port in ports]
        for group in groups:
            vlan = _native_vlan(machine, connection, group[0], network, region)
            if connection.bond:
                bond = _matching_bond(machine, connection, group, vlan)
                targets.append(Target(connection, connection.name, bond, group, vlan, subnet))
            else:
                targets.append(Target(connection, group[0]["name"], group[0], group, vlan, subnet))
    boot_port = _untouched_boot_port(machine, targets)
    if not any(target.connection.mode for target in targets) and not (boot_port and _addresses(boot_port)):
        raise Refusal("its network would leave it without an address. Give one of the entries a subnet")
    return targets


def _require_unused(connection: Connection, ports: list[Interface], targets: list[Target]) -> None:
    for target in targets:
        if shared := [port["name"] for port in ports if port in target.ports]:
            raise Refusal(
                f"network.{target.connection.name} and network.{connection.name} both match {', '.join(shared)}."
                " Narrow one of the rules"
            )


def _native_vlan(
    machine: Machine, connection: Connection, port: Interface, network: list[Connection], region: Region
) -> Vlan | None:
    """Return the VLAN that the port carries untagged. MAAS knows it only for the ports that it saw traffic on."""
    tagged = [region.subnet(child.subnet) for child in network if child.parent == connection.name and child.subnet]
    vlan = region.subnet(connection.subnet)["vlan"] if connection.subnet else port["vlan"]
    if tagged and not connection.subnet and (vlan is None or vlan["fabric_id"] != tagged[0]["vlan"]["fabric_id"]):
        vlan = region.untagged_vlan(tagged[0]["vlan"]["fabric_id"])
    for subnet in tagged:
        if vlan and subnet["vlan"]["fabric_id"] != vlan["fabric_id"]:
            raise Refusal(
                f"MAAS has {subnet['cidr']} on {subnet['vlan']['fabric']}, but network.{connection.name} is on"
                f" {vlan['fabric']}. Move the subnet there, or choose another parent"
            )
    if is_boot_port(machine, port) and port["vlan"] and vlan and vlan["id"] != port["vlan"]["id"]:
        raise Refusal(
            f"network.{connection.name} would move the boot port {port['name']} from {_describe(port['vlan'])} to"
            f" {_describe(vlan)}, where it could not be deployed. Give a tagged subnet an entry with parent and vlan"
        )
    return vlan


def _matching_bond(
    machine: Machine, connection: Connection, ports: list[Interface], vlan: Vlan | None
) -> Interface | None:
    for interface in machine["interface_set"]:
        if (
            (interface["type"], interface["name"]) == ("bond", connection.name)
            and set(interface["parents"]) == {port["name"] for port in ports}
            and _vlan_id(interface["vlan"]) == _vlan_id(vlan)
            and connection.bond.items() <= _parameters(interface).items()
        ):
            return interface
    return None


def _vlan_target(machine: Machine, connection: Connection, subnet: Subnet | None, targets: list[Target]) -> Target:
    parent = _parent_of(connection, targets)
    vlan = subnet["vlan"] if subnet else None
    matches = (
        interface
        for interface in machine["interface_set"]
        if (interface["type"], interface["parents"]) == ("vlan", [parent.name])
        and _vlan_id(interface["vlan"]) == _vlan_id(vlan)
    )
    present = next(matches, None) if parent.present else None
    return Target(
        connection, present["name"] if present else f"{parent.name}.{connection.vlan}", present, [], vlan, subnet
    )


def _parent_of(connection: Connection, targets: list[Target]) -> Target:
    return next(target for target in targets if target.connection.name == connection.parent)


def _untouched_boot_port(machine: Machine, targets: list[Target]) -> Interface | None:
    """The boot port keeps the address that MAAS gave it, unless an entry bonds it or names its subnet."""
    for target in targets:
        if any(is_boot_port(machine, port) for port in target.ports) and (target.connection.bond or target.subnet):
            return None
    return next((port for port in machine["interface_set"] if is_boot_port(machine, port)), None)


def _removals(machine: Machine, targets: list[Target]) -> Iterator[Request]:
    kept = {target.present["id"] for target in targets if target.present}
    unwanted = [each for each in machine["interface_set"] if each["type"] != "physical" and each["id"] not in kept]
    for interface in sorted(unwanted, key=lambda each: bool(each["children"])):
        yield Request(f"remove the {interface['type']} {interface['name']}", _path(machine, interface), method="DELETE")


def _unlinks(machine: Machine, targets: list[Target]) -> Iterator[Request]:
    """These come before any new link, because a fixed address may move from one interface to another."""
    by_id = {target.present["id"]: target for target in targets if target.present}
    boot_port = _untouched_boot_port(machine, targets)
    for interface in machine["interface_set"]:
        target = by_id.get(interface["id"])
        if interface is boot_port or (target is None and interface["type"] != "physical"):
            continue
        wanted = target and _wanted_link(target)
        for link in _addresses(interface):
            if link is not wanted:
                subnet = f" in {link['subnet']['cidr']}" if "subnet" in link else ""
                description = f"take the {link['mode']} address{subnet} off {interface['name']}"
                yield Request(description, _path(machine, interface), "unlink_subnet", {"id": link["id"]})


def _creation(machine: Machine, target: Target, targets: list[Target]) -> Iterator[Request]:
    connection, vlan_id = target.connection, _vlan_id(target.vlan)
    for port in target.ports:
        # MAAS bonds only ports that are on one VLAN.
        if target.vlan and _vlan_id(port["vlan"]) != vlan_id:
            description = f"put {port['name']} on {_describe(target.vlan)}"
            yield Request(description, _path(machine, port), form={"vlan": vlan_id}, method="PUT")
    path = f"nodes/{machine['system_id']}/interfaces/"
    if target.present:
        if connection.mtu and _mtu(target.present) != connection.mtu:
            description = f"set the MTU of {target.name} to {connection.mtu}"
            yield Request(description, _path(machine, target.present), form={"mtu": connection.mtu}, method="PUT")
    elif connection.bond:
        form: dict[str, Any] = {"name": target.name, "parents": [port["id"] for port in target.ports], "vlan": vlan_id}
        form |= {"mac_address": target.ports[0]["mac_address"], "mtu": connection.mtu, **connection.bond}
        ports = ", ".join(port["name"] for port in target.ports)
        yield Request(f"bond {ports} as {target.name} ({connection.bond['bond_mode']})", path, "create_bond", form)
    else:
        parent = _parent_of(connection, targets).present
        form = {"parent": parent and parent["id"], "vlan": vlan_id, "mtu": connection.mtu}
        yield Request(f"create the VLAN interface {target.name}", path, "create_vlan", form)


def _linking(machine: Machine, target: Target) -> Iterator[Request]:
    connection, link = target.connection, _wanted_link(target)
    if not connection.mode or not target.subnet:
        return
    path, cidr = _path(machine, target.present) if target.present else "", target.subnet["cidr"]
    if link is None:
        address = connection.fixed_address or ("an automatic address" if connection.mode == "auto" else "DHCP")
        form = {"mode": connection.mode.upper(), "subnet": target.subnet["id"], "ip_address": connection.fixed_address}
        yield Request(f"give {target.name} {address} in {cidr}", path, "link_subnet", form)
    gateway = machine["default_gateways"][f"ipv{ipaddress.ip_network(cidr).version}"]
    if connection.default_gateway and (link is None or gateway["link_id"] != link["id"]):
        description = f"send the default route through {target.name}"
        yield Request(description, path, "set_default_gateway", {"link_id": link and link["id"]})


def _wanted_link(target: Target) -> Link | None:
    if target.present is None or target.subnet is None:
        return None
    for link in _addresses(target.present):
        if (
            link["mode"] == target.connection.mode
            and "subnet" in link
            and link["subnet"]["id"] == target.subnet["id"]
            and target.connection.fixed_address in (None, link.get("ip_address"))
        ):
            return link
    return None


def _addresses(interface: Interface) -> list[Link]:
    """MAAS gives an interface without an address a link of the mode link_up."""
    return [link for link in interface["links"] if link["mode"] != "link_up"]


def _parameters(interface: Interface) -> dict[str, Any]:
    return interface["params"] if isinstance(interface["params"], dict) else {}


def _mtu(interface: Interface) -> int | None:
    """Not `effective_mtu`, which is the largest among the interface and those built on it."""
    return _parameters(interface).get("mtu") or (interface["vlan"]["mtu"] if interface["vlan"] else None)


def _vlan_id(vlan: Vlan | None) -> int | None:
    return vlan["id"] if vlan else None


def _describe(vlan: Vlan) -> str:
    return f"VLAN {vlan['vid']} of {vlan['fabric']}" if vlan["vid"] else f"the untagged VLAN of {vlan['fabric']}"


def _path(machine: Machine, interface: Interface) -> str:
    return f"nodes/{machine['system_id']}/interfaces/{interface['id']}/"
