"""All the software of one host that depends on its hardware."""

from __future__ import annotations

from typing import Any

from ..errors import Finding
from . import gpu_stack, node_network, rdma
from .inputs import Host, Inputs
from .repositories import Repositories


def awaits_drivers(host: Host) -> bool:
    """Until they are loaded, GPUs have no minor numbers and adapters no names."""
    needs = ["rdma_name", "interface"] if host.settings["rdma_ipoib_networks"] else ["rdma_name"]
    infiniband = [adapter for adapter in host.machine["adapters"] if adapter["kind"] == "infiniband"]
    nameless = any(adapter.get(need) is None for adapter in infiniband for need in needs)
    return gpu_stack.awaits_driver(host) or (nameless and host.settings["rdma_stack"] != "none")


def plan_software(host: Host, address: str, inputs: Inputs) -> tuple[dict[str, Any], list[Finding]]:
    """Returns the plan and its warnings, or raises Refusal."""
    rdma_plan = rdma.plan_rdma(host, host.runs_jobs and inputs.settings["slurm_topology"] == "lldp")
    stack, warnings = gpu_stack.plan_stack(host, rdma_plan) if "gpu_nodes" in host.groups else (None, [])
    sources = Repositories(host)
    if stack and stack["uses_nvidia_repository"]:
        sources.add_cuda(stack["driver"]["origin"])
    if rdma_plan["stack"] == "doca":
        sources.add_doca()
    network = None
    if inputs.drivers_are_final or not awaits_drivers(host):
        network, network_warnings = node_network.plan_network(host, address)
        warnings += network_warnings
    elif inputs.second_pass:
        cause = "Its Slurm and NCCL settings are not yet knowable"
        warnings.append(Finding(host.inventory_name, cause, "They follow from the drivers that a real run loads."))
    repositories = {
        "commands": sources.commands,
        "files": sources.files,
        "components": stack["components"] if stack else [],
    }
    return {
        "rdma": rdma_plan,
        "gpu": stack,
        "network": network,
        "repositories": repositories,
    }, warnings + sources.warnings
