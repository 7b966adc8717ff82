"""Whether what the controller has stored can be trusted for this run."""

from __future__ import annotations

from ...module_utils.errors import Finding, Refusal, some_of
from . import identity
from .inputs import Inputs, StoredState
from .slurm_values import cluster_name


def check(inputs: Inputs, stored: StoredState) -> list[Finding]:
    controller = str(inputs.controller)
    if stored.faults:
        return [Refusal(fault).about(controller) for fault in stored.faults]
    found = identity.check_moves(inputs.hosts, stored) + _check_lost_records(inputs, stored)
    members = [host.inventory_name for host in inputs.hosts if host.status["cluster_id"]]
    if stored.status["cluster_id"] and controller not in members:
        members.append(controller)
    if members and not (stored.has_munge_key and stored.cluster):
        cause = f"It has no secrets, but a munge key is already on {some_of(members)}"
        fix = "A new key would cut off every job: run the playbook restore first (docs/backup.md)."
        return [Finding(controller, cause, fix)]
    in_run = controller in inputs.unreachable or any(host.inventory_name == controller for host in inputs.hosts)
    is_recorded = any(node["inventory_name"] == controller for node in stored.nodes.values())
    if not (in_run or is_recorded or stored.lost_records):
        found.append(Finding(controller, "The controller is not set up yet", "Include it in --limit."))
    if stored.cluster and stored.cluster["name"] != cluster_name(inputs.settings):
        cause = f"The cluster is called {stored.cluster['name']}, and Slurm cannot rename it"
        found.append(Finding("", cause, f"Set railyard_cluster_name to {stored.cluster['name']}."))
    if stored.munge_key_differs:
        fix = "To change to that key, run the playbook rotate_key. Otherwise remove the variable."
        found.append(Finding("", "munge_key is not the cluster's key", fix))
    return found


def warnings(stored: StoredState) -> list[Finding]:
    unfinished = Finding("", "The munge key has not been replaced yet", "Run the playbook rotate_key again.")
    return [unfinished] if stored.rotating_key else []


def recognise_members(inputs: Inputs, stored: StoredState) -> None:
    """Counts a recorded machine as a member even when its copy of the cluster's id is empty, cut short or missing."""
    for host in inputs.hosts if stored.cluster else []:
        node, found = stored.nodes.get(identity.node_name(host)), host.status["cluster_id"] or ""
        is_recorded = node and node["machine"]["machine_id"] == host.machine["machine_id"]
        is_in_place = node and node["address"] in host.status["addresses"]
        if stored.cluster and is_recorded and is_in_place and stored.cluster["id"].startswith(found):
            host.status["cluster_id"] = stored.cluster["id"]


def _check_lost_records(inputs: Inputs, stored: StoredState) -> list[Finding]:
    """Slurm's files are made from the records, so without its record a node would vanish, and its jobs with it."""
    answering = {identity.node_name(host) for host in inputs.hosts}
    lost = [name for name in stored.lost_records if name not in answering]
    if not lost or inputs.removing:
        return []
    fix = (
        f"Run site.yml with {some_of(lost)} included, which writes the record again. "
        f"For a host that is gone, run the playbook remove_nodes with -e remove_nodes_names={lost[0]}."
    )
    return [Finding("", f"The controller's record of {some_of(lost)} is missing or damaged", fix)]
