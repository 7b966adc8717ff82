"""The record that the controller keeps of one host."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import Finding
from ...module_utils.records import RECORD_FORMAT, Node
from ...module_utils.slurm import nodes as node_lines
from ...module_utils.slurm import syntax
from . import duties, identity
from .inputs import Host

# The playbooks upgrade and maintenance put their nodes into these.
GROUPS_OF_ONE_RUN = {"railyard_upgrading", "railyard_rebooting"}


def record(host: Host, address: str, switches: list[str], stored: Node | None, storage_keys: dict[str, Any]) -> Node:
    """A node that waits for its driver keeps the lines that Slurm has for it, if it has any."""
    gpus, settings = duties.gpus(host), host.settings
    reserved = (settings["slurm_reserved_cores"], settings["slurm_reserved_memory_mib"])
    definition, gres = {}, []
    if duties.has_no_gpus_yet(host):
        if stored and host.runs_jobs:
            definition, gres = stored["definition"], stored["gres"]
    elif host.runs_jobs:
        definition = node_lines.definition(host.machine, gpus, *reserved, storage_keys | settings["slurm_node"])
        gres = node_lines.gres_lines(host.machine, gpus, definition)
    return Node(
        format=RECORD_FORMAT,
        name=identity.node_name(host),
        inventory_name=host.inventory_name,
        address=address,
        groups=sorted(set(host.groups) - GROUPS_OF_ONE_RUN),
        machine=host.machine,
        definition=definition,
        gres=gres,
        switches=switches,
        nvlink_domain=settings["nvidia_nvlink_domain"] if host.is_gpu_node else None,
    )


def check_reservations(node: Node) -> list[Finding]:
    memory = syntax.get(node["definition"], "RealMemory")
    if node["definition"] and (
        node_lines.usable_cpus(node) < 1 or memory.startswith(("0", "-")) or node_lines.usable_memory(node) < 1
    ):
        fix = "Lower slurm_reserved_cores, slurm_reserved_memory_mib, weka_cores or weka_memory_mib."
        return [Finding(node["inventory_name"], "Its reservations leave nothing for jobs", fix)]
    return []
