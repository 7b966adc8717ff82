"""Writes NCCL's topology file and /etc/nccl.conf."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import Refusal
from ..hardware.catalog import MELLANOX
from ..records import Adapter, Machine, PciDevice

BRIDGE_CLASS, GPU_CLASS = "0x060400", "0x030200"
ADAPTER_CLASSES = {"infiniband": "0x020700", "ethernet": "0x020000"}
MAX_ADAPTERS = 32
MAX_VALUE = 1023


class Group(NamedTuple):
    """Devices that share a PCIe switch."""

    numa_node: int
    gpus: list[PciDevice]
    adapters: list[Adapter]


# Maps an element's opening tag to its children.
Tree = dict[str, "Tree"]


def from_discovered_tree(machine: Machine, adapters: list[Adapter]) -> str:
    """Returns a topology file for the PCI tree that was discovered.

    Like NCCL, it leaves out root ports and represents each switch by its upstream port.
    """
    tree: Tree = {}
    devices = [(gpu, GPU_CLASS) for gpu in machine["gpus"]]
    for device, pci_class in [*devices, *((adapter, ADAPTER_CLASSES[adapter["kind"]]) for adapter in adapters)]:
        level = tree.setdefault(f'cpu numaid="{device["numa_node"]}"', {})
        bridges = [part for part in device["pci_path"] if not part.startswith("pci")]
        for bridge in reversed(bridges[-2::-2]):
            level = level.setdefault(f'pci busid="{bridge}" class="{BRIDGE_CLASS}"', {})
        level[f'pci busid="{device["bus_id"]}" class="{pci_class}"'] = {}
    return _xml(tree)


def from_groups(groups: list[Group], link_speed: str) -> str:
    """Returns a topology file with one invented PCIe switch for each group.

    The caller gives the link speed, because a virtual machine's sysfs may report a wrong one.
    """
    link = f'link_speed="{link_speed}" link_width="16"'
    ids = " ".join(f'{name}="0x0000"' for name in ("vendor", "device", "subsystem_vendor", "subsystem_device"))
    tree: Tree = {}
    for number, group in enumerate(groups, 1):
        members = [(gpu["bus_id"], GPU_CLASS) for gpu in group.gpus]
        members += [(adapter["bus_id"], ADAPTER_CLASSES[adapter["kind"]]) for adapter in group.adapters]
        bridge = f'pci busid="ffff:ff:{number:02x}.0" class="{BRIDGE_CLASS}" {link} {ids}'
        cpu = tree.setdefault(f'cpu numaid="{group.numa_node}"', {})
        cpu[bridge] = {f'pci busid="{bus_id}" class="{pci_class}" {link}': {} for bus_id, pci_class in members}
    return _xml(tree)


def nccl_conf(adapters: list[Adapter], topology_file: str | None, overrides: Mapping[str, Any]) -> str:
    """Returns the settings for /etc/nccl.conf.

    Each name is written once, without quotes or spaces, because NCCL takes the first line for a name and neither trims
    nor unquotes its value.
    """
    settings: dict[str, Any] = {"NCCL_TOPO_FILE": topology_file}
    # EFA and the like are driven by plugins that choose their own devices.
    if adapters and all(adapter["vendor"] == MELLANOX for adapter in adapters):
        if len(adapters) > MAX_ADAPTERS:
            raise Refusal(
                f"NCCL takes {MAX_ADAPTERS} adapters, and it has {len(adapters)}. Name fewer in nccl_adapters."
            )
        # Without the leading =, mlx5_1 would select mlx5_10 too.
        settings["NCCL_IB_HCA"] = "=" + ",".join(f"{adapter['rdma_name']}:1" for adapter in adapters)
    lines = []
    for name, value in (settings | dict(overrides)).items():
        text = str(int(value) if isinstance(value, bool) else value).strip()
        if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name) or not text.isprintable() or len(text) > MAX_VALUE:
            raise Refusal(
                f"In nccl_conf, {name!r} is no valid setting. Use capitals, and one line of up to {MAX_VALUE} letters."
            )
        if isinstance(value, (list, dict)):
            raise Refusal(f"In nccl_conf, {name} must be text. Put commas between its items.")
        if value is not None:
            lines.append(f"{name}={text}\n")
    return "".join(lines)


def _xml(tree: Tree) -> str:
    def lines(level: Tree, indent: str) -> list[str]:
        found = []
        for tag, children in sorted(level.items()):
            if children:
                found += [f"{indent}<{tag}>", *lines(children, indent + "  "), f"{indent}</{tag.split()[0]}>"]
            else:
                found.append(f"{indent}<{tag}/>")
        return found

    return "\n".join(lines({'system version="1"': tree}, "")) + "\n"
