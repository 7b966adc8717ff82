"""What one node's health agent expects of it."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.hardware.catalog import gpu_model
from ...module_utils.health.config import Config
from ...module_utils.records import CONTROL_PLANE, Adapter, Machine
from ...module_utils.topology import pairing
from ..planning import duties, node_network
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.inputs import Host
from ..planning.kubernetes import membership
from ..planning.shapes import PATH, Shape

# Others depend on these hosts, whatever their own jobs do.
NEVER_REBOOTED = ("slurm_controller", "slurm_login", "nfs_server", "monitoring", CONTROL_PLANE)
BUDGET = Shape(r"auto|\d{1,6}|(100|[1-9]\d?) ?%", "Write a count, a share such as 10%, or auto.")


class Plan(TypedDict):
    # None when the agent is off, or its node still waits for drivers.
    config: Config | None
    runs_agent: bool
    stops_agent: bool
    # Slurm asks the agent before it starts a job.
    has_prolog: bool


def plan_host(context: HostContext) -> Plan:
    host = context.host
    if not node_network.is_known(context):
        return Plan(config=None, runs_agent=False, stops_agent=False, has_prolog=False)
    if not (host.settings["health_enabled"] and host.is_compute_node):
        return Plan(config=None, runs_agent=False, stops_agent=True, has_prolog=False)
    config = _config(host, context.name)
    if context.inputs.settings["repair_enabled"] and not context.inputs.settings["repair_dry_run"]:
        config["max_reboots"] = 0  # The repair service keeps evidence first, and tests afterwards.
    is_scheduled = "compute" in context.ask(duties.of) or (host.runs_pods and membership.is_member(context))
    return Plan(config=config, runs_agent=is_scheduled, stops_agent=False, has_prolog=host.runs_jobs)


def _config(host: Host, name: str) -> Config:
    machine, settings = host.machine, host.settings
    adapters = node_network.fabric_adapters(host) if host.is_gpu_node and settings["rdma_stack"] != "none" else []
    bus_ids = {adapter["rdma_name"]: adapter["bus_id"] for adapter in adapters if adapter["rdma_name"]}
    return Config(
        name=name,
        sysfs=settings["preflight_sysfs"],
        gpus=[gpu["bus_id"] for gpu in machine["gpus"]] if host.is_gpu_node else [],
        gpu_numbers=_gpu_numbers(host),
        nvlinks=_nvlinks(host) if host.is_gpu_node else 0,
        adapters=list(bus_ids),
        adapter_bus_ids=bus_ids,
        # A virtual machine needs ACS.
        bridges=[] if machine["virtual"] else _bridges_between(machine, adapters),
        interval=settings["health_interval"],
        tool_timeout=settings["health_tool_timeout"],
        skip=settings["health_skip"],
        drain=settings["health_drain"],
        drain_xids=settings["health_drain_xids"],
        ignore_xids=settings["health_ignore_xids"],
        port_gbps=settings["health_port_gbps"],
        port_errors=settings["health_port_errors"],
        min_free_mib=settings["health_min_free_mib"],
        shared_percent=settings["health_shared_percent"],
        strikes=settings["health_strikes"],
        max_drained=settings["health_max_drained"],
        max_reboots=0 if set(NEVER_REBOOTED).intersection(host.groups) else settings["health_max_reboots"],
        memory_mib=machine["memory_mib"] // 1024 * 1024,  # The kernel's total moves a little from boot to boot.
        hung_seconds=settings["health_hung_seconds"],
        programs=settings["health_programs"],
    )


def _gpu_numbers(host: Host) -> dict[str, int]:
    """Slurm counts a node's GPUs in the order of their device files."""
    minors = [gpu.minor for gpu in duties.gpus(host)]
    return {gpu["bus_id"]: minors.index(gpu["minor"]) for gpu in host.machine["gpus"] if gpu["minor"] in minors}


def _nvlinks(host: Host) -> int:
    """The links that each GPU should have. Only a board with NVSwitches is known to use them all."""
    machine = host.machine
    models = {gpu_model(gpu, host.settings["nvidia_gpu_models"]) for gpu in machine["gpus"]}
    switched = machine["nvswitches"] or any(adapter["manages_nvlink"] for adapter in machine["adapters"])
    return min((model.nvlinks if switched or model.imex else 0 for model in models), default=0)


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


COMPONENT = Component(
    plan_host=plan_host,
    same_everywhere=("health_max_drained",),
    shapes={
        "health_max_drained": BUDGET,
        "health_programs": PATH,
    },
    ranges={
        "health_interval": (1, 600),
        "health_tool_timeout": (1, 600),
        "health_hung_seconds": (60, 86400),
        "health_shared_percent": (1, 100),
        "health_strikes": (1, 1000),
    },
)
