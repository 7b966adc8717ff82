"""From a machine to its lines in slurm.conf and gres.conf."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ..hardware.catalog import gpu_model
from ..records import Machine, Node
from . import syntax

# Changing these leaves running jobs alone.
HARMLESS_KEYS = frozenset(("feature", "features", "weight"))
MEMORY_STEP_MIB = 256


def system_memory(total_mib: int) -> int:
    return min(max(total_mib // 20, 512), 32768)


class NodeGpu(NamedTuple):
    minor: int
    type: str
    socket: int | None


def node_gpus(machine: Machine, described: Sequence[Mapping[str, Any]]) -> list[NodeGpu]:
    """The GPUs, sorted by the minor number of their device files. nvidia-smi's own order may differ."""
    return sorted(
        NodeGpu(gpu["minor"], gpu_model(gpu, described).type, machine["numa_sockets"].get(str(gpu["numa_node"])))
        for gpu in machine["gpus"]
        if gpu["minor"] is not None
    )


def gres_lines(machine: Machine, gpus: list[NodeGpu], node: Mapping[str, str]) -> list[dict[str, str]]:
    """The node's lines in gres.conf. Cores names whole sockets, since Slurm drains a node where it covers a part."""
    cpu = machine["cpu"]
    per_socket = cpu["cores"] // cpu["sockets"]
    as_discovered = (_sockets(node), syntax.get(node, "CoresPerSocket")) == (cpu["sockets"], str(per_socket))
    local = as_discovered and cpu["sockets"] > 1 and all(gpu.socket is not None for gpu in gpus)
    # An operator may have another name for the GPUs' type, and both files must agree on it.
    named = [item.split(":") for item in syntax.items(node, "Gres") if item.startswith("gpu:")]
    own_type = named[0][1] if len(named) == 1 and len(named[0]) == 3 else None
    lines = []
    for (kind, socket), run in groupby(gpus, lambda gpu: (own_type or gpu.type, gpu.socket if local else None)):
        files = f"/dev/nvidia{_bracketed([gpu.minor for gpu in run])}"
        cores = {} if socket is None else {"Cores": f"{socket * per_socket}-{(socket + 1) * per_socket - 1}"}
        lines.append({"Name": "gpu", "Type": kind, "File": files, "Flags": "nvidia_gpu_env", **cores})
    return lines


def definition(
    machine: Machine,
    gpus: list[NodeGpu],
    reserved_cores: int,
    reserved_memory_mib: int | None,
    overrides: Mapping[str, object],
) -> dict[str, str]:
    cpu, total = machine["cpu"], machine["memory_mib"]
    reserved = system_memory(total) if reserved_memory_mib is None else reserved_memory_mib
    counts = Counter(gpu.type for gpu in gpus)
    sockets = _sockets(overrides) or cpu["sockets"]
    defaults = {
        # Slurm takes one of the two keys.
        "Sockets": None if syntax.get(overrides, "SocketsPerBoard") else cpu["sockets"],
        "CoresPerSocket": max(1, cpu["cores"] // sockets),
        "ThreadsPerCore": cpu["threads"] // cpu["cores"],
        # Rounded, because the kernel's total moves by a few MiB from boot to boot.
        "RealMemory": (total - reserved) // MEMORY_STEP_MIB * MEMORY_STEP_MIB,
        "CoreSpecCount": reserved_cores or None,
        "Gres": [f"gpu:{kind}:{count}" for kind, count in counts.items()] or None,
        "Features": list(counts) or None,
    }
    spelt = {"Features" if key.lower() == "feature" else key: value for key, value in overrides.items()}
    merged = syntax.merge(defaults, spelt)
    # The operator's features and other resources stand beside those of the GPUs.
    if "Features" in merged:
        merged["Features"] = list(dict.fromkeys([*counts, *syntax.items(merged, "Features")]))
    if "Gres" in merged and not any(item.partition(":")[0] == "gpu" for item in syntax.flags(merged, "Gres")):
        merged["Gres"] = [*syntax.items(defaults, "Gres"), *syntax.items(merged, "Gres")]
    return {key: syntax.as_text(value) for key, value in merged.items()}


def gpu_count(node: Node) -> int:
    items = (item.split(":") for item in syntax.get(node["definition"], "Gres").split(","))
    return sum(int(item[-1]) if item[-1].isdigit() else 1 for item in items if item[0] == "gpu")


def usable_cpus(node: Node) -> int:
    threads = _number(node, "ThreadsPerCore", 1)
    in_sockets = (_sockets(node["definition"]) or 1) * _number(node, "CoresPerSocket", 1) * threads
    cpus = _number(node, "CPUs", _number(node, "Procs", in_sockets))
    listed = syntax.get(node["definition"], "CpuSpecList")
    spans = [[int(end) for end in span.split("-") if end.isdigit()] for span in listed.split(",")]
    return cpus - _number(node, "CoreSpecCount", 0) * threads - sum(span[-1] - span[0] + 1 for span in spans if span)


def usable_memory(node: Node) -> int:
    return _number(node, "RealMemory", 1) - _number(node, "MemSpecLimit", 0)


def cpus_per_gpu(node: Node) -> int:
    """Each GPU's share of the CPUs, rounded down to whole cores, which is how Slurm hands CPUs out."""
    threads = _number(node, "ThreadsPerCore", 1)
    return usable_cpus(node) // gpu_count(node) // threads * threads


def is_reshaped(before: Node, after: Node) -> bool:
    """Whether the node's resources in Slurm differ, which needs an idle node."""

    def shape(node: Node) -> object:
        resources = {key: value for key, value in node["definition"].items() if key.lower() not in HARMLESS_KEYS}
        return resources, node["gres"]

    return bool(before["definition"]) and shape(before) != shape(after)


def _number(node: Node, key: str, default: int) -> int:
    return _count(node["definition"], key) or default


def _count(keys: Mapping[str, object], key: str) -> int:
    text = syntax.get(keys, key)
    return int(text) if text.isdecimal() else 0


def _sockets(keys: Mapping[str, object]) -> int:
    """The number of sockets on all boards together, or 0 where the keys do not say."""
    return _count(keys, "SocketsPerBoard") * (_count(keys, "Boards") or 1) or _count(keys, "Sockets")


def _bracketed(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return str(numbers[0])
    contiguous = numbers[-1] - numbers[0] + 1 == len(numbers)
    return f"[{numbers[0]}-{numbers[-1]}]" if contiguous else f"[{','.join(map(str, numbers))}]"
