"""Processors and PCI devices, read from sysfs. None of it needs a driver."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from ..records import Adapter, Cpu, Gpu, PciDevice
from .catalog import NVIDIA

AMD = "1002"
BUS_ID = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
ADAPTER_CLASSES = {"0200": "ethernet", "0207": "infiniband", "0c06": "infiniband"}


class Devices(NamedTuple):
    gpus: list[Gpu]
    adapters: list[Adapter]
    nvswitches: int


def read_text(path: Path) -> str:
    """Empty when the kernel has nothing to say; devices come and go while they are being read."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def read_cpu(sysfs: Path, model: str) -> Cpu:
    threads = [
        (read_text(topology / "physical_package_id"), read_text(topology / "thread_siblings_list"))
        for topology in sysfs.glob("devices/system/cpu/cpu[0-9]*/topology")
        if read_text(topology.parent / "online") != "0"
    ]
    sockets = {socket for socket, _ in threads}
    return Cpu(model=model, sockets=len(sockets), cores=len(set(threads)), threads=len(threads))


def read_numa_cpus(sysfs: Path) -> dict[str, str]:
    nodes = sorted(sysfs.glob("devices/system/node/node[0-9]*"), key=lambda path: int(path.name[4:]))
    return {node.name[4:]: read_text(node / "cpulist") for node in nodes}


def read_devices(sysfs: Path) -> Devices:
    gpus, adapters, nvswitches = [], [], 0
    for path in sorted(sysfs.glob("bus/pci/devices/*")):
        pci_class, vendor = read_text(path / "class")[2:6], read_text(path / "vendor")[2:]
        if _is_gpu(pci_class, vendor):
            gpus.append(Gpu(**_pci_device(path), minor=None, uuid=None, name=None))
        elif pci_class == "0680" and vendor == NVIDIA:
            nvswitches += 1
        elif pci_class in ADAPTER_CLASSES and not (path / "physfn").exists():
            rdma_name = min((entry.name for entry in path.glob("infiniband/*")), default=None)
            adapters.append(Adapter(**_pci_device(path), kind=ADAPTER_CLASSES[pci_class], rdma_name=rdma_name))
    return Devices(gpus, adapters, nvswitches)


def _is_gpu(pci_class: str, vendor: str) -> bool:
    # AMD's plain VGA class is left out: on a server that is the console.
    return (vendor == NVIDIA and pci_class.startswith("03")) or (vendor == AMD and pci_class in ("0380", "1200"))


def _pci_device(path: Path) -> PciDevice:
    return PciDevice(
        bus_id=path.name,
        vendor=read_text(path / "vendor")[2:],
        device_id=read_text(path / "device")[2:],
        numa_node=int(read_text(path / "numa_node") or -1),
        pci_path=[part for part in path.resolve().parts[:-1] if BUS_ID.fullmatch(part.lower()) or _is_root(part)],
    )


def _is_root(part: str) -> bool:
    return re.fullmatch(r"pci[0-9a-f]{4,8}:[0-9a-f]{2}", part) is not None
