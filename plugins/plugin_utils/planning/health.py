"""What one node's health agent expects of it."""

from __future__ import annotations

from typing import Any

from ...module_utils.hardware.catalog import gpu_model
from ...module_utils.records import Adapter, Machine
from ...module_utils.topology import pairing
from .inputs import Host
from .node_network import fabric_adapters

SETTINGS = (
    *("interval", "tool_timeout", "skip", "drain", "drain_xids", "ignore_xids", "port_gbps", "port_errors"),
    *("min_free_mib", "shared_percent", "strikes", "max_reboots", "max_drained"),
)
# Others depend on these hosts, whatever their own jobs do.
NEVER_REBOOTED = ("slurm_controller", "slurm_login", "nfs_server", "monitoring")


def plan_health(host: Host, name: str) -> dict[str, Any] | None:
    if not (host.settings["health_enabled"] and host.runs_jobs):
        return None
    machine, has_gpus = host.machine, "gpu_nodes" in host.groups
    adapters = fabric_adapters(host) if has_gpus and host.settings["rdma_stack"] != "none" else []
    bus_ids = {adapter["rdma_name"]: adapter["bus_id"] for adapter in adapters if adapter["rdma_name"]}
    config = {key: host.settings[f"health_{key}"] for key in SETTINGS}
    if any(group in host.groups for group in NEVER_REBOOTED):
        config["max_reboots"] = 0
    return config | {
        "name": name,
        "sysfs": host.settings["preflight_sysfs"],
        "gpus": [gpu["bus_id"] for gpu in machine["gpus"]] if has_gpus else [],
        "nvlinks": _nvlinks(host) if has_gpus else 0,
        "adapters": list(bus_ids),
        "adapter_bus_ids": bus_ids,
        # A virtual machine needs ACS.
        "bridges": [] if machine["virtual"] else _bridges_between(machine, adapters),
    }


def _nvlinks(host: Host) -> int:
    """Of each GPU. Only a board with NVSwitches is known to use them all."""
    machine = host.machine
    models = {gpu_model(gpu, host.settings["nvidia_gpu_models"]) for gpu in machine["gpus"]}
    switched = machine["nvswitches"] or any(adapter["manages_nvlink"] for adapter in machine["adapters"])
    return min((model.nvlinks * bool(switched or model.imex) for model in models), default=0)


def _bridges_between(machine: Machine, adapters: list[Adapter]) -> list[str]:
    return sorted(
        {
            bridge
            for gpu in machine["gpus"]
            for adapter in pairing.nearest(gpu, adapters)
            if (depth := pairing.shared_depth(gpu, adapter)) >= pairing.SHARED_SWITCH_DEPTH
            for bridge in [*gpu["pci_path"][depth:], *adapter["pci_path"][depth:]]
        }
    )
