"""Problems that stop a run for every host."""

from __future__ import annotations

from pathlib import PurePosixPath

from ...module_utils.errors import Finding
from ...module_utils.records import is_scheduled
from ...module_utils.slurm import config
from .inputs import Inputs, StoredState


def check_standbys(inputs: Inputs, shared_by_host: dict[str, list[str]]) -> list[Finding]:
    """A standby without the primary's state would start with an empty queue, and kill every job."""
    controllers = inputs.groups.get("slurm_controller", []) if inputs.standbys else []
    state = PurePosixPath(config.state_directory(inputs.settings["slurm_conf"]))
    served = [export["path"] for export in inputs.nfs_exports if inputs.nfs_server in controllers]
    if any(map(state.is_relative_to, served)):
        cause = f"{state} is served by {inputs.nfs_server}, so a standby would lose it with that controller"
        return [Finding("", cause, "Keep Slurm's state on storage that neither controller serves.")]
    fix = "Set StateSaveLocation in slurm_conf to a directory on a mount that all controllers share."
    return [
        Finding(host, f"A standby needs shared state, and {state} is not on a shared writable mount", fix)
        for host in controllers
        if host in shared_by_host and not any(map(state.is_relative_to, shared_by_host[host]))
    ]


def check_mass_drain(skipped: set[str], stored: StoredState) -> list[Finding]:
    """A fault that most nodes share is more likely in a variable or the controller than in the nodes."""
    compute = [node["inventory_name"] for node in stored.nodes.values() if is_scheduled(node)]
    affected = len(skipped.intersection(compute))
    if affected < 2 or affected * 2 <= len(compute):
        return []
    cause = f"The problems listed here would drain {affected} of {len(compute)} nodes"
    return [Finding("", cause, "Mend their common cause, or go on with --limit.")]


def setting_warnings(inputs: Inputs) -> list[Finding]:
    settings, found = inputs.settings, []
    has_users = any(account["users"] for account in settings["slurm_accounts"]) or (
        settings["users_enabled"] and settings["users_list"]
    )
    if (settings["slurm_accounts"] or settings["slurm_qos"]) and not has_users:
        cause = "Accounts are enforced, but no account has users"
        found.append(Finding("", cause, "List them under users in slurm_accounts, or nobody can submit a job."))
    return found
