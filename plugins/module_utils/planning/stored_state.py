"""Whether what the controller has stored can be trusted for this run."""

from __future__ import annotations

from ..errors import Finding, some_of
from .inputs import Inputs, Memory
from .values import cluster_name


def check_memory(inputs: Inputs, memory: Memory) -> list[Finding]:
    controller, found = str(inputs.controller), []
    members = [host.inventory_name for host in inputs.hosts if host.status["cluster_id"]]
    if memory.status["cluster_id"] and controller not in members:
        members.append(controller)
    if members and not (memory.has_munge_key and memory.cluster):
        cause = f"It has no secrets, but a munge key is already on {some_of(members)}"
        fix = "A new key would cut off every job: run the playbook restore first (docs/backup.md)."
        return [Finding(controller, cause, fix)]
    in_run = controller in inputs.silent or any(host.inventory_name == controller for host in inputs.hosts)
    if not in_run and not any(node["inventory_name"] == controller for node in memory.nodes.values()):
        found.append(Finding(controller, "The controller is not set up yet", "Include it in --limit."))
    if memory.cluster and memory.cluster["name"] != cluster_name(inputs.settings):
        cause = f"The cluster is called {memory.cluster['name']}, and Slurm cannot rename it"
        found.append(Finding("", cause, f"Set railyard_cluster_name to {memory.cluster['name']}."))
    if memory.munge_key_differs:
        fix = "A new key would cut off every job: remove the variable, or give the key that is in use."
        found.append(Finding("", "munge_key is not the cluster's key", fix))
    return found
