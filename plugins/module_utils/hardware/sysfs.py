"""Processors and PCI devices, read from sysfs. None of it needs a driver."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from ..records import Adapter, Cpu, Gpu, PciDevice
from .catalog import GPU_MODELS, NVIDIA, NVLINK5_TYPES

AMD = "1002"
BUS_ID = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
# Their memory is coherent with the CPU's, and the kernel counts it as NUMA nodes of its own.
COHERENT_TYPES = ("gh200", "gb200", "gb300")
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


def read_cpu(sysfs: Path, model: str) -> Cpu:
    """Counts the sockets, cores and threads that are online."""
    threads = [
        (read_text(topology / "physical_package_id"), _core_of(topology))
        for topology in sysfs.glob("devices/system/cpu/cpu[0-9]*/topology")
        if read_text(topology.parent / "online") != "0" and _core_of(topology)
    ]
    sockets = {socket for socket, _ in threads}
    return Cpu(model=model, sockets=len(sockets), cores=len(set(threads)), threads=len(threads))


def _core_of(topology: Path) -> str:
    """Returns a text that identifies the CPU's core, or nothing if it is offline.

    Kernels differ in which files they have.
    """
    names = ("thread_siblings_list", "core_cpus_list", "thread_siblings", "core_id")
    return next(filter(None, (read_text(topology / name) for name in names)), "")


def read_cpu_memory_mib(sysfs: Path, gpus: list[Gpu]) -> int | None:
    """Returns the CPUs' own memory on a machine whose kernel also counts the GPUs' memory, and None on any other."""
    if not _has_type(gpus, COHERENT_TYPES):
        return None
    with_cpus = (node for node, cpulist in read_numa_cpus(sysfs).items() if cpulist)
    reports = (read_text(sysfs / f"devices/system/node/node{node}/meminfo") for node in with_cpus)
    return sum(int(kib) for report in reports for kib in re.findall(r"MemTotal:\s+(\d+) kB", report)) // 1024 or None


def read_numa_cpus(sysfs: Path) -> dict[str, str]:
    """Returns each NUMA node's list of CPUs, as the kernel writes it."""
    nodes = sorted(sysfs.glob("devices/system/node/node[0-9]*"), key=lambda path: int(path.name[4:]))
    return {node.name[4:]: read_text(node / "cpulist") for node in nodes}


def read_numa_sockets(sysfs: Path) -> dict[str, int]:
    """Returns the socket of each NUMA node that lies within one socket.

    Slurm, like hwloc, numbers sockets in the order of their first CPUs, whatever their physical ids.
    """
    files = sysfs.glob("devices/system/cpu/cpu[0-9]*/topology/physical_package_id")
    package_of = dict(sorted((int(path.parents[1].name[3:]), read_text(path)) for path in files))
    packages = list(dict.fromkeys(package_of.values()))
    sockets = {}
    for node, cpulist in read_numa_cpus(sysfs).items():
        spanned = {package_of[cpu] for cpu in expand_list(cpulist) if cpu in package_of}
        if len(spanned) == 1:
            sockets[node] = packages.index(spanned.pop())
    return sockets


def read_cores(sysfs: Path) -> list[list[int]]:
    """Returns the CPU numbers of each core.

    The cores are in hwloc's order, which is Slurm's: by socket, NUMA node, L3 cache and core, each ordered by its first
    CPU.
    """
    numa_nodes = [expand_list(cpulist) for cpulist in read_numa_cpus(sysfs).values()]
    first_of_node = {cpu: min(cpus) for cpus in numa_nodes for cpu in cpus}
    first_of_package: dict[str, int] = {}
    places = {}
    for path in sorted(sysfs.glob("devices/system/cpu/cpu[0-9]*"), key=lambda path: int(path.name[3:])):
        if threads := expand_list(read_text(path / "topology/thread_siblings_list")):
            package = first_of_package.setdefault(read_text(path / "topology/physical_package_id"), threads[0])
            cache = expand_list(read_text(path / "cache/index3/shared_cpu_list"))[:1]
            places[tuple(threads)] = (package, first_of_node.get(threads[0], 0), cache, threads[0])
    return [list(threads) for threads in sorted(places, key=places.__getitem__)]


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
    if _has_type(gpus, NVLINK5_TYPES):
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


def _has_type(gpus: list[Gpu], types: tuple[str, ...]) -> bool:
    return any(GPU_MODELS[gpu["device_id"]].type in types for gpu in gpus if gpu["device_id"] in GPU_MODELS)


def port_guid(sysfs: Path, bus_id: str) -> str | None:
    """Returns the GUID of the adapter's first port, which is the second half of that port's first GID."""
    gid = min((sysfs / "bus/pci/devices" / bus_id).glob("infiniband/*/ports/*/gids/0"), default=None)
    return read_text(gid).replace(":", "")[16:] or None if gid else None


def active_rdma_name(sysfs: Path, bus_id: str) -> str | None:
    """Returns the adapter's RDMA name if it has an active port, and otherwise None."""
    states = sorted((sysfs / "bus/pci/devices" / bus_id).glob("infiniband/*/ports/*/state"))
    return next((state.parents[2].name for state in states if read_text(state).endswith(": ACTIVE")), None)


def _adapter(path: Path, kind: str) -> Adapter:
    rdma = min(path.glob("infiniband/*"), default=None)
    interfaces = [*path.glob("net/*"), *path.glob("virtio*/net/*")]
    return Adapter(
        **_pci_device(path),
        kind=kind,
        rdma_name=rdma.name if rdma else None,
        guid=read_text(rdma / "node_guid").replace(":", "") or None if rdma else None,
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
