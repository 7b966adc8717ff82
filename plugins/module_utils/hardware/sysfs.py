"""Reads sysfs: its files, and the GPUs and adapters on the PCI bus. None of it needs a driver."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from ..records import Adapter, Gpu, PciDevice
from .catalog import GPU_MODELS, NVIDIA, NVLINK5_TYPES

AMD = "1002"
BUS_ID = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
ADAPTER_CLASSES = {"0200": "ethernet", "0207": "infiniband", "0c06": "infiniband"}


class Devices(NamedTuple):
    gpus: list[Gpu]
    adapters: list[Adapter]
    nvswitches: int


def read_text(path: Path) -> str:
    """Returns the file's stripped text, or an empty string if it cannot be read. Devices can vanish at any moment."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def expand_list(text: str) -> list[int]:
    """Expands a list in the kernel's form, such as 0-3,8, into its numbers."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", text)
    return [number for first, last in spans for number in range(int(first), int(last or first) + 1)]


def read_devices(sysfs: Path) -> Devices:
    """Returns the GPUs and network adapters on the PCI bus, and the number of NVSwitches."""
    gpus, adapters, nvswitches = [], [], 0
    for path in sorted(sysfs.glob("bus/pci/devices/*")):
        pci_class, vendor = read_text(path / "class")[2:6], read_text(path / "vendor")[2:]
        if _is_gpu(pci_class, vendor):
            gpus.append(Gpu(**_pci_device(path), minor=None, uuid=None, name=None))
        elif pci_class == "0680" and vendor == NVIDIA:
            nvswitches += 1
        elif pci_class in ADAPTER_CLASSES and not (path / "physfn").exists():
            adapters.append(_adapter(path, ADAPTER_CLASSES[pci_class]))
    # Reading an adapter's VPD is slow, so it is read only on boards whose NVLink is managed through adapters.
    if has_gpu_of_type(gpus, NVLINK5_TYPES):
        # Some boards mark only some of the bridge's functions.
        marked = (
            each for each in adapters if "SW_MNG" in read_text(sysfs / "bus/pci/devices" / each["bus_id"] / "vpd")
        )
        slots = set(map(_slot, marked))
        for adapter in adapters:
            adapter["manages_nvlink"] = _slot(adapter) in slots
    return Devices(gpus, adapters, nvswitches)


def _slot(device: PciDevice) -> str:
    return device["bus_id"].rpartition(".")[0]


def has_gpu_of_type(gpus: list[Gpu], types: tuple[str, ...]) -> bool:
    return any(GPU_MODELS[gpu["device_id"]].type in types for gpu in gpus if gpu["device_id"] in GPU_MODELS)


def port_guid(sysfs: Path, bus_id: str) -> str | None:
    """Returns the GUID of the adapter's first port, which is the second half of that port's first GID."""
    gid = min((sysfs / "bus/pci/devices" / bus_id).glob("infiniband/*/ports/*/gids/0"), default=None)
    if gid is None:
        return None
    return read_text(gid).replace(":", "")[16:] or None


def active_rdma_name(sysfs: Path, bus_id: str) -> str | None:
    """Returns the adapter's RDMA name if it has an active port, and otherwise None."""
    states = sorted((sysfs / "bus/pci/devices" / bus_id).glob("infiniband/*/ports/*/state"))
    return next((state.parents[2].name for state in states if read_text(state).endswith(": ACTIVE")), None)


def _adapter(path: Path, kind: str) -> Adapter:
    rdma = min(path.glob("infiniband/*"), default=None)
    interfaces = [*path.glob("net/*"), *path.glob("virtio*/net/*")]
    guid = read_text(rdma / "node_guid").replace(":", "") if rdma else ""
    return Adapter(
        **_pci_device(path),
        kind=kind,
        rdma_name=rdma.name if rdma else None,
        guid=guid or None,
        interface=min((entry.name for entry in interfaces), default=None),
        manages_nvlink=False,
    )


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
