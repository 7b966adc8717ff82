"""The programs through which a host publishes its metrics."""

from __future__ import annotations

from typing import TypedDict

from ..planning.component import Component
from ..planning.context import HostContext
from . import nvidia

NODE_PORT, DCGM_PORT = 9100, 9400


class Plan(TypedDict):
    # Where each listens, as address:port. The second is None without GPU metrics.
    node_exporter: str
    dcgm_exporter: str | None
    # DCGM's number for each of Slurm's GPUs.
    dcgm_ids: list[int]
    dcgm_interval_ms: int
    labels_jobs: bool
    exports_slurm: bool


def plan_host(context: HostContext) -> Plan | None:
    if not context.inputs.monitor:
        return None
    host, exports_gpus = context.host, _exports_gpus(context)
    # Slurm numbers GPUs by device file, and DCGM by bus id.
    by_bus = sorted(host.machine["gpus"], key=lambda gpu: gpu["bus_id"]) if exports_gpus else []
    return Plan(
        node_exporter=f"{context.address}:{NODE_PORT}",
        dcgm_exporter=f"{context.address}:{DCGM_PORT}" if exports_gpus else None,
        dcgm_ids=sorted(range(len(by_bus)), key=lambda index: by_bus[index]["minor"] or 0),
        dcgm_interval_ms=host.settings["prometheus_scrape_seconds"] * 1000,
        labels_jobs=host.runs_jobs,
        exports_slurm=host.inventory_name == context.inputs.controller,
    )


def _exports_gpus(context: HostContext) -> bool:
    gpu_plan, declared = context.ask(nvidia.plan_host), context.host.settings["exporters_dcgm"]
    if gpu_plan is None:
        return False
    if declared is not None:
        return bool(declared)
    if not gpu_plan["has_dcgm"]:
        fix = "Set cuda_origin: nvidia, or exporters_dcgm to true or false."
        context.warn("Without NVIDIA's repository it has no GPU metrics", fix)
    return gpu_plan["has_dcgm"]


COMPONENT = Component(plan_host=plan_host)
