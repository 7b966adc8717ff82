"""What to say about a GPU node's ACS and IOMMU."""

from __future__ import annotations

from ...module_utils.errors import Finding
from .inputs import Host


def described(host: Host) -> str:
    if not (pcie := host.stack.get("pcie")):
        return "not read"
    acs = "on" if pcie["acs_bridges"] else "unknown" if pcie["unread_bridges"] else "off"
    return f"ACS {acs}, IOMMU {pcie['iommu']}"


def warnings(host: Host) -> list[Finding]:
    """A virtual machine needs both, and Grace needs its SMMU."""
    pcie, found = host.stack.get("pcie"), []
    if not pcie or host.machine["virtual"]:
        return []
    if pcie["acs_bridges"] and not host.settings["nvidia_disable_acs"]:
        cause = "ACS is on in its PCIe switches, which slows GPUDirect badly or hangs it"
        fix = "Set nvidia_disable_acs: true, and boot it with iommu=pt or with the IOMMU off."
        found.append(Finding(host.inventory_name, cause, fix))
    if pcie["iommu"] == "translating" and host.machine["architecture"] == "x86_64":
        cause = "Its IOMMU translates the GPUs' addresses, which slows GPUDirect or breaks it"
        fix = "Add iommu=pt to its kernel's command line, and reboot it."
        found.append(Finding(host.inventory_name, cause, fix))
    return found
