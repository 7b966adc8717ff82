"""Reads the two settings that can divert traffic between GPUs and adapters through the CPU: ACS and the IOMMU."""

from __future__ import annotations

from pathlib import Path

from ..records import Machine, PcieStatus
from . import acs
from .sysfs import read_text

# A device's path begins with a host bridge and a root port. Then each switch has an upstream and a downstream port.
FIRST_SWITCH, FIRST_DOWNSTREAM_PORT = 2, 3


def read_pcie(sysfs: Path, machine: Machine) -> PcieStatus:
    """Returns the IOMMU's mode, and the switch ports above the GPUs and adapters that have ACS on or cannot be read."""
    devices = sysfs / "bus/pci/devices"
    paths = [gpu["pci_path"] for gpu in machine["gpus"]]
    switches = {path[FIRST_SWITCH] for path in paths if len(path) > FIRST_SWITCH}
    paths += [adapter["pci_path"] for adapter in machine["adapters"] if switches.intersection(adapter["pci_path"])]
    diverting, unread = [], []
    for bridge in sorted({bridge for path in paths for bridge in path[FIRST_DOWNSTREAM_PORT::2]}):
        try:
            config = (devices / bridge / "config").read_bytes()
        except OSError:
            config = b""
        if len(config) <= acs.EXTENDED_START:
            unread.append(bridge)
        elif acs.control_bits(config) & acs.DIVERTING_BITS:
            diverting.append(bridge)
    domains = {read_text(devices / gpu["bus_id"] / "iommu_group/type") for gpu in machine["gpus"]} - {""}
    iommu = "off" if not domains else "passthrough" if domains == {"identity"} else "translating"
    return PcieStatus(acs_bridges=diverting, unread_bridges=unread, iommu=iommu)
