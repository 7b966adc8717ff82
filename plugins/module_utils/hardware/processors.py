"""Reads sockets, cores and NUMA nodes from sysfs."""

from __future__ import annotations

import re
from pathlib import Path

from ..records import Cpu, Gpu
from .sysfs import expand_list, has_gpu_of_type, read_text

# These GPUs' memory is coherent with the CPU's, and the kernel counts it as NUMA nodes of its own.
COHERENT_TYPES = ("gh200", "gb200", "gb300")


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
    if not has_gpu_of_type(gpus, COHERENT_TYPES):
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
