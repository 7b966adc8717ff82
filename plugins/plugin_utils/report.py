"""What preflight tells the operator about a plan: the kinds of hosts, their GPU software, and the downloads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from ..module_utils.hardware.catalog import gpu_model
from ..module_utils.versions.choice import dotted
from .components import cuda, nccl, nvidia, rdma
from .plan_types import GpuStackTable
from .planning import expectations, gpu_stack
from .planning.context import HostContext
from .planning.inputs import Host


def kinds(contexts: Mapping[str, HostContext]) -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    for name, context in contexts.items():
        machine, described = context.host.machine, context.host.settings["nvidia_gpu_models"]
        parts = [f"{machine['os']} {machine['os_version']}", f"{machine['cpu']['threads']} CPUs"]
        types = Counter(gpu_model(gpu, described).type for gpu in machine["gpus"])
        parts += [f"{count} x {kind}" for kind, count in types.items()]
        if adapters := expectations.infiniband_count(machine):
            parts.append(f"{adapters} x InfiniBand")
        hosts.setdefault(", ".join(parts), []).append(name)
    return hosts


def fetches(contexts: Iterable[HostContext]) -> list[str]:
    """Everything that a run would fetch from outside the cluster, with the variable that names a mirror for it."""
    found = {"the system's own apt archive": "the host's apt sources"}
    for context in contexts:
        found |= context.fetches
    return [f"{url} (mirror: {variable})" for url, variable in found.items()]


def gpu_stacks(contexts: Mapping[str, HostContext]) -> list[GpuStackTable]:
    """One table for each set of hosts that get the same software."""
    tables: dict[str, GpuStackTable] = {}
    for name, context in contexts.items():
        if rows := _rows(context):
            tables.setdefault(repr(rows), GpuStackTable(rows=rows, hosts=[]))["hosts"].append(name)
    return list(tables.values())


def _rows(context: HostContext) -> list[list[str]]:
    stack, plan = context.ask(gpu_stack.choose), context.ask(nvidia.plan_host)
    if stack is None or plan is None:
        return []
    toolkit, nccl_names = context.ask(cuda.plan_host), context.ask(nccl.package_names)
    adapters, origin = context.ask(rdma.plan_host), stack.cuda.origin
    driver = gpu_stack.describe(stack.driver) if stack.is_managed else f"{plan['loaded_version']}, adopted"
    release = f"{dotted(stack.cuda.toolkit)}, from {origin}" if stack.cuda.toolkit else None
    rows = [
        ("Driver", driver, plan["pinning_packages"] + plan["driver_packages"]),
        (
            "Fabric",
            "the driver's version" if plan["companions"] else None,
            plan["companions"] + plan["fabric_packages"],
        ),
        ("DCGM", "4" if plan["dcgm_packages"] else None, plan["dcgm_packages"]),
        ("CUDA", release, toolkit["packages"] if toolkit else []),
        ("NCCL", f"from {origin}" if nccl_names else None, nccl_names),
        ("RDMA", f"{adapters['stack']}, GPUDirect: {plan['gpudirect']}", adapters["packages"]),
        ("PCIe", _pcie(context.host), []),
    ]
    return [[part, chosen or "not installed by Railyard", " ".join(names)] for part, chosen, names in rows]


def _pcie(host: Host) -> str:
    if not (pcie := host.stack.get("pcie")):
        return "not read"
    acs = "off"
    if pcie["acs_bridges"]:
        acs = "on"
    elif pcie["unread_bridges"]:
        acs = "unknown"
    return f"ACS {acs}, IOMMU {pcie['iommu']}"
