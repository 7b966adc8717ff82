"""Rules that choose a machine's ports and disks by what they are, since their names differ between machines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from ...errors import Refusal, some_of
from .fields import Fields
from .records import Disk, Interface, Machine

GB = 10**9
# Disks that are sold under one size differ a little between makers.
SAME_SIZE = 1.05


@dataclass(frozen=True)
class PortRule:
    count: int
    name: str | None
    mac: str | None
    vendor: str | None
    product: str | None
    tag: str | None
    speed_gbps: float | None
    link_speed_gbps: float | None
    numa_node: int | None
    connected: bool | None
    boot: bool | None

    @classmethod
    def read(cls, path: str, value: Any, usual_count: int) -> PortRule:
        given = Fields(path, value, [field.name for field in fields(cls)])
        return cls(
            count=given.whole_number("count", 1, 64) or usual_count,
            name=given.text("name"),
            mac=given.text("mac"),
            vendor=given.text("vendor"),
            product=given.text("product"),
            tag=given.text("tag"),
            speed_gbps=given.number("speed_gbps"),
            link_speed_gbps=given.number("link_speed_gbps"),
            numa_node=given.whole_number("numa_node", 0, 1023),
            connected=given.flag("connected"),
            boot=given.flag("boot"),
        )

    def choose(self, machine: Machine, path: str) -> list[Interface]:
        """Return the ports with the boot port first, because a bond takes the MAC and the VLAN of its first."""
        ports = [interface for interface in machine["interface_set"] if interface["type"] == "physical"]
        chosen = [port for port in ports if self._matches(port, is_boot_port(machine, port))]
        _require_count(path, "port", self.count, [port["name"] for port in chosen], list(map(_describe_port, ports)))
        return sorted(chosen, key=lambda port: (not is_boot_port(machine, port), port["name"]))

    def _matches(self, port: Interface, boots: bool) -> bool:
        return (
            _is_like(port["name"], self.name)
            and _is_like(port["mac_address"], self.mac and self.mac.replace("-", ":"))
            and _contains(port["vendor"], self.vendor)
            and _contains(port["product"], self.product)
            and (self.tag is None or self.tag in port["tags"])
            and self.speed_gbps in (None, port["interface_speed"] / 1000)
            and self.link_speed_gbps in (None, port["link_speed"] / 1000)
            and self.numa_node in (None, port["numa_node"])
            and self.connected in (None, port["link_connected"])
            and self.boot in (None, boots)
        )


@dataclass(frozen=True)
class DiskRule:
    name: str | None
    serial: str | None
    id_path: str | None
    model: str | None
    tag: str | None
    min_size_gb: float | None
    max_size_gb: float | None
    smallest: bool

    @classmethod
    def read(cls, path: str, value: Any) -> DiskRule:
        given = Fields(path, value, [field.name for field in fields(cls)])
        return cls(
            name=given.text("name"),
            serial=given.text("serial"),
            id_path=given.text("id_path"),
            model=given.text("model"),
            tag=given.text("tag"),
            min_size_gb=given.number("min_size_gb"),
            max_size_gb=given.number("max_size_gb"),
            smallest=bool(given.flag("smallest")),
        )

    def choose(self, machine: Machine, path: str, count: int) -> list[Disk]:
        disks = machine["physicalblockdevice_set"]
        chosen = [disk for disk in disks if self._matches(disk)]
        if self.smallest and chosen:
            limit = min(disk["size"] for disk in chosen) * SAME_SIZE
            chosen = [disk for disk in chosen if disk["size"] <= limit]
        _require_count(path, "disk", count, [disk["name"] for disk in chosen], list(map(_describe_disk, disks)))
        return sorted(chosen, key=lambda disk: disk["id"])

    def _matches(self, disk: Disk) -> bool:
        return (
            _is_like(disk["name"], self.name)
            and _is_like(disk["serial"], self.serial)
            and _is_like(disk["id_path"], self.id_path)
            and _contains(disk["model"], self.model)
            and (self.tag is None or self.tag in disk["tags"])
            and (self.min_size_gb is None or _gigabytes(disk) >= self.min_size_gb)
            and (self.max_size_gb is None or _gigabytes(disk) <= self.max_size_gb)
        )


def is_boot_port(machine: Machine, port: Interface) -> bool:
    return machine["boot_interface"] is not None and machine["boot_interface"]["id"] == port["id"]


def _is_like(text: str | None, pattern: str | None) -> bool:
    return pattern is None or fnmatchcase((text or "").lower(), pattern.lower())


def _contains(text: str | None, pattern: str | None) -> bool:
    # Brackets are no wildcards here: products have names such as "MT2892 Family [ConnectX-6 Dx]".
    return pattern is None or _is_like(text, f"*{pattern.replace('[', '[[]')}*")


def _gigabytes(disk: Disk) -> int:
    """Rounded as on the label: a 960 GB drive has 960.2."""
    return round(disk["size"] / GB)


def _describe_port(port: Interface) -> str:
    link = "connected" if port["link_connected"] else "not connected"
    return f"{port['name']} ({port['vendor'] or 'no vendor'}, {port['interface_speed'] / 1000:g} Gb/s, {link})"


def _describe_disk(disk: Disk) -> str:
    return f"{disk['name']} ({disk['model'] or 'no model'}, {_gigabytes(disk)} GB)"


def _require_count(path: str, kind: str, count: int, chosen: Sequence[str], present: Sequence[str]) -> None:
    if len(chosen) != count:
        found = some_of(chosen) if chosen else f"no {kind}"
        raise Refusal(
            f"the rule {path} matches {found}, but must match exactly {count}. The machine has "
            f"{some_of(present, 16) or f'no {kind}'}. Correct the rule, or give this machine its own in by_machine"
        )
