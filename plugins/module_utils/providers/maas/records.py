"""The parts of MAAS's records that Railyard reads, and the numbers of a machine's states."""

from __future__ import annotations

import ipaddress
from enum import IntEnum
from typing import Any, NotRequired, TypedDict


class Status(IntEnum):
    NEW = 0
    COMMISSIONING = 1
    FAILED_COMMISSIONING = 2
    READY = 4
    DEPLOYED = 6
    BROKEN = 8
    DEPLOYING = 9
    ALLOCATED = 10
    FAILED_DEPLOYMENT = 11
    RELEASING = 12
    FAILED_RELEASING = 13
    ERASING = 14
    FAILED_ERASING = 15
    RESCUE_MODE = 16
    ENTERING_RESCUE_MODE = 17
    FAILED_ENTERING_RESCUE_MODE = 18
    EXITING_RESCUE_MODE = 19
    FAILED_EXITING_RESCUE_MODE = 20
    TESTING = 21
    FAILED_TESTING = 22


IN_RESCUE = frozenset(status for status in Status if "RESCUE" in status.name)
NOT_COMMISSIONED = frozenset((Status.NEW, Status.COMMISSIONING, Status.FAILED_COMMISSIONING))


class Named(TypedDict):
    name: str


class Vlan(TypedDict):
    id: int
    vid: int
    mtu: int
    dhcp_on: bool
    fabric: str
    fabric_id: int


class Subnet(TypedDict):
    id: int
    name: str
    cidr: str
    gateway_ip: str | None
    vlan: Vlan


class Link(TypedDict):
    """An interface's place in a subnet. An `auto` link has an address only while the machine is deployed."""

    id: int
    mode: str
    subnet: NotRequired[Subnet]
    ip_address: NotRequired[str]


class Interface(TypedDict):
    id: int
    name: str
    type: str
    mac_address: str | None
    vendor: str | None
    product: str | None
    tags: list[str]
    numa_node: int | None
    link_connected: bool
    # Both are in Mb/s.
    interface_speed: int
    link_speed: int
    parents: list[str]
    children: list[str]
    vlan: Vlan | None
    links: list[Link]
    discovered: list[Link] | None
    # An empty text where nothing was ever set.
    params: dict[str, Any] | str


class Filesystem(TypedDict):
    fstype: str
    mount_point: str | None


class Partition(TypedDict):
    id: int
    size: int
    filesystem: Filesystem | None


class Disk(TypedDict):
    id: int
    name: str
    model: str | None
    serial: str | None
    id_path: str | None
    size: int
    tags: list[str]
    filesystem: Filesystem | None
    partitions: list[Partition]


class Gateway(TypedDict):
    link_id: int | None


class Machine(TypedDict):
    system_id: str
    hostname: str
    fqdn: str
    status: int
    status_name: str
    status_message: str | None
    # MAAS 3.4 does not return it.
    error_description: NotRequired[str]
    commissioning_status_name: str
    owner: str | None
    locked: bool
    workload_annotations: dict[str, str]
    # The same, under its name before MAAS 3.0.
    owner_data: dict[str, str]
    tag_names: list[str]
    pool: Named
    zone: Named
    power_type: str
    power_state: str
    architecture: str
    bios_boot_method: str | None
    distro_series: str
    hwe_kernel: str | None
    interface_set: list[Interface]
    boot_interface: Interface | None
    default_gateways: dict[str, Gateway]
    physicalblockdevice_set: list[Disk]
    virtualblockdevice_set: list[Disk]
    boot_disk: Disk | None


def annotations_of(machine: Machine) -> dict[str, str]:
    return dict(machine.get("workload_annotations") or machine.get("owner_data") or {})


def macs_of(machine: Machine) -> set[str]:
    return {interface["mac_address"].lower() for interface in machine["interface_set"] if interface["mac_address"]}


def links_of(machine: Machine) -> list[Link]:
    return [link for interface in machine["interface_set"] for link in interface["links"]]


def lacks_hardware_data(machine: Machine) -> bool:
    """Marking a machine broken and fixed makes it Ready, even if its commissioning had failed."""
    return not machine["physicalblockdevice_set"] and machine["commissioning_status_name"] != "Passed"


def has_lost_an_address(machine: Machine) -> bool:
    """MAAS takes a machine's automatic addresses back once it is released and off, and may give them to another."""
    return any(link["mode"] == "auto" and not link.get("ip_address") for link in links_of(machine))


def address(machine: Machine, subnet: str | None) -> str | None:
    """Without a subnet, return that of the boot interface, or of the bond, bridge or VLAN that is built on it."""
    interfaces = {interface["name"]: interface for interface in machine["interface_set"]}
    order = [machine["boot_interface"]["name"]] if machine["boot_interface"] else []
    for name in order:
        if name in interfaces:
            order += [child for child in interfaces[name]["children"] if child not in order]
    ordered = [interfaces[name] for name in dict.fromkeys([*order, *interfaces]) if name in interfaces]
    links = [link for interface in ordered for link in interface["links"]]
    # What MAAS discovered is a DHCP lease, which may be left over from commissioning.
    uses_dhcp = [interface for interface in ordered if any(link.get("mode") == "dhcp" for link in interface["links"])]
    if not any(link.get("mode") in ("auto", "static") for link in links):
        uses_dhcp = ordered
    for interface in ordered:
        leases = interface.get("discovered") if interface in uses_dhcp else None
        for link in [*interface["links"], *(leases or [])]:
            if "." in link.get("ip_address", "") and (subnet is None or _is_in(link, subnet)):
                return link["ip_address"]
    return None


def _is_in(link: Link, subnet: str) -> bool:
    try:
        return ipaddress.ip_address(link["ip_address"]) in ipaddress.ip_network(subnet, strict=False)
    except ValueError:
        return "subnet" in link and link["subnet"]["name"] == subnet
