"""All the software of one host that depends on its hardware."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import Finding, Refusal
from . import containers, gpu_stack, health, identity, installs, monitoring, node_network, rdma, storage, weka
from .inputs import Host, Inputs
from .repositories import Repositories


def awaits_drivers(host: Host) -> bool:
    """Until they are loaded, GPUs have no minor numbers and adapters no names."""
    needs = ["rdma_name", "interface"] if host.settings["rdma_ipoib_networks"] else ["rdma_name"]
    infiniband = [adapter for adapter in host.machine["adapters"] if adapter["kind"] == "infiniband"]
    nameless = any(adapter.get(need) is None for adapter in infiniband for need in needs)
    return gpu_stack.awaits_driver(host) or (nameless and host.settings["rdma_stack"] != "none")


def plan_software(
    host: Host, address: str, inputs: Inputs, nfs_address: str | None
) -> tuple[dict[str, Any], list[Finding]]:
    """Returns the plan and its warnings, or raises Refusal."""
    name = host.inventory_name
    rdma_plan = rdma.plan_rdma(host, inputs)
    stack, warnings = gpu_stack.plan_stack(host, rdma_plan) if "gpu_nodes" in host.groups else (None, [])
    storage_plan = storage.plan_storage(host, address, inputs, nfs_address)
    warnings += installs.check(host, rdma_plan, stack) + rdma.warnings(host) + storage.warnings(host, inputs)
    if storage_plan["weka"]:
        warnings += weka.warnings(host)
    sources = Repositories(host)
    sources.drop_duplicate_of_toolkit()
    has_cuda_repository = bool(stack and stack["uses_nvidia_repository"])
    if stack and has_cuda_repository:
        sources.add_cuda(stack["driver"]["origin"])
    if rdma_plan["stack"] == "doca":
        sources.add_doca()
    if storage_plan["lustre"] and host.settings["lustre_repository"]:
        sources.add_own("lustre", host.settings["lustre_repository"])
    for download in storage_plan["weka"]["downloads"] if storage_plan["weka"] else []:
        sources.warn_unless_checked(download["url"], download["sha256"], "weka_installer_sha256")
    container_plan, container_sources = containers.plan_containers(host, inputs, storage_plan, has_cuda_repository)
    network = None
    if inputs.drivers_are_final or not awaits_drivers(host):
        network, network_warnings = node_network.plan_network(host, address)
        warnings += network_warnings
        if storage_plan["lustre"] and not storage_plan["lustre"]["networks"]:
            raise Refusal("Lustre is on o2ib, and it has no IPoIB interface. Set rdma_ipoib_networks.")
    elif inputs.second_pass:
        cause = "Its Slurm and NCCL settings are not yet knowable"
        warnings.append(Finding(name, cause, "They follow from the drivers that a real run loads."))
    if host.runs_jobs and inputs.compute_count > 1 and not storage_plan["shared_writable"]:
        cause = "It has no shared writable volume, so a job that moves to it finds no checkpoint"
        warnings.append(Finding(name, cause, "Put a host in nfs_server, or list one in storage_mounts."))
    monitoring_plan, monitoring_warnings = monitoring.plan_host(host, inputs, stack)
    builds_nccl_tests = bool(stack and stack["toolkit_packages"] and stack["nccl_packages"])
    if builds_nccl_tests := builds_nccl_tests and host.settings["nccl_tests_enabled"]:
        sources.warn_unless_checked("nccl-tests", host.settings["nccl_tests_sha256"], "nccl_tests_sha256")
    plan = {
        "address": address,
        "health": health.plan_health(host, identity.node_name(host)) if network else None,
        "builds_nccl_tests": builds_nccl_tests,
        "nccl_tests": {key: host.settings[f"nccl_tests_{key}"] for key in ("version", "url", "sha256")},
        "monitoring": monitoring_plan,
        "trusted_networks": monitoring.trusted_networks(host),
        "rdma": rdma_plan,
        "gpu": stack,
        "network": network,
        "storage": storage_plan,
        "containers": container_plan,
        "repositories": {
            "downloads": sources.downloads,
            "commands": sources.commands,
            "files": sources.files,
            "components": stack["components"] if stack else [],
        },
    }
    return plan, warnings + sources.warnings + container_sources.warnings + monitoring_warnings
