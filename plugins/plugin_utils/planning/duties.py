"""Which of Slurm's daemons a host runs."""

from __future__ import annotations

from ...module_utils.slurm import nodes as node_lines
from . import gpu_stack
from .context import HostContext
from .inputs import Host


def of(context: HostContext) -> list[str]:
    host, inputs = context.host, context.inputs
    runs = {
        "controller": host.inventory_name == inputs.slurm_controller,
        "standby": host.inventory_name in inputs.standbys,
        "compute": _is_offered_to_slurm(context),
        # slurmd and slurmctld already give a host its configuration; sackd would fight them for it.
        "login": inputs.is_login(host) and not ("slurm_controller" in host.groups or host.runs_jobs),
    }
    return [duty for duty, wanted in runs.items() if wanted]


def gpus(host: Host) -> list[node_lines.NodeGpu]:
    """Those that Slurm is told of."""
    return node_lines.node_gpus(host.machine, host.settings["nvidia_gpu_models"]) if host.is_gpu_node else []


def has_no_gpus_yet(host: Host) -> bool:
    return gpu_stack.awaits_driver(host) and not gpus(host)


def _is_offered_to_slurm(context: HostContext) -> bool:
    """A new node is known by name only, until it has a driver."""
    if has_no_gpus_yet(context.host):
        stored = context.inputs.stored_nodes.get(context.name)
        return bool(stored and stored["definition"]) and context.host.runs_jobs
    return context.host.runs_jobs
