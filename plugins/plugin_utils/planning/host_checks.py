"""Problems with a host's system, as opposed to its hardware."""

from __future__ import annotations

from ...module_utils.errors import Finding
from ...module_utils.host.survey import CLUSTER_ID_FILE
from ...module_utils.slurm import versions
from .inputs import Host, Inputs, StoredState

SLURM_IDS = [64030, 64030]  # As in Debian's and Ubuntu's packages.


def slurm_release(host: Host) -> versions.Release | None:
    """The release that the host has or will get. None when only the operator's repository knows."""
    if host.status["slurm_version"]:
        return versions.release_of(host.status["slurm_version"])
    if host.settings["slurm_repository"]:
        return None
    return versions.DISTRIBUTIONS.get((host.machine["os"], host.machine["os_version"]))


def controller_release(inputs: Inputs) -> versions.Release | None:
    release = next((slurm_release(h) for h in inputs.hosts if h.inventory_name == inputs.controller), None)
    if inputs.stored and not release:
        return versions.release_of(inputs.stored.status["slurm_version"] or "")
    return release


def slurm_ids(stored: StoredState | None) -> list[int]:
    return stored.status["user_ids"].get("slurm", SLURM_IDS) if stored else SLURM_IDS


def check_system(host: Host, needs_slurm: bool = True) -> list[Finding]:
    name, settings, found = host.inventory_name, host.settings, []
    system = (host.machine["os"], host.machine["os_version"])
    if system not in versions.DISTRIBUTIONS and not settings["preflight_allow_unsupported_os"]:
        fix = "Install Ubuntu 24.04 or Debian 13. To try a system like them, set preflight_allow_unsupported_os."
        found.append(Finding(name, f"Its system, {' '.join(system)}, is not supported", fix))
    elif needs_slurm and (release := slurm_release(host)) and (cause := versions.unsupported(release)):
        fix = "Install Ubuntu 24.04 or Debian 13, or name newer packages in slurm_repository."
        found.append(Finding(name, f"On {' '.join(system)}, {cause}", fix))
    if not host.status["has_systemd"]:
        fix = "If it is a pod of a provider that runs Slurm for you, put it in the group provider_slurm."
        found.append(Finding(name, "It does not run systemd", fix))
    path, free = min(host.status["free_mib"].items(), key=lambda item: item[1])
    if free < settings["preflight_min_free_mib"]:
        cause = f"{path} has {free} MiB of disk space free, and needs {settings['preflight_min_free_mib']}"
        found.append(Finding(name, cause, "Free some space, or lower preflight_min_free_mib."))
    if needs_slurm and host.runs_jobs and not host.machine["cpu"]["cores"]:
        found.append(Finding(name, f"{settings['preflight_sysfs']} shows no processor", "Correct preflight_sysfs."))
    return found


def check_against_controller(host: Host, stored: StoredState, release: versions.Release | None) -> list[Finding]:
    name, status, found = host.inventory_name, host.status, []
    # Both offsets are ranges, so a slow connection can hide skew but never invent it.
    ahead = host.clock_offset[0] - stored.clock_offset[1]
    behind = stored.clock_offset[0] - host.clock_offset[1]
    if max(ahead, behind) > host.settings["preflight_max_clock_skew"]:
        side = "ahead of" if ahead > behind else "behind"
        cause = f"Its clock is {max(ahead, behind):.0f} s or more {side} the controller's"
        found.append(Finding(name, cause, "Set the wrong one (`chronyc makestep`): munge rejects skewed hosts."))
    if (own := slurm_release(host)) and release and own > release:
        cause = f"Its Slurm {versions.name_of(own)} is newer than the controller's {versions.name_of(release)}"
        found.append(Finding(name, cause, "Give all hosts the same system, or one slurm_repository."))
    uid = slurm_ids(stored)[0]
    owner = next((user for user, ids in status["user_ids"].items() if ids[0] == uid), "slurm")
    if owner != "slurm" or status["user_ids"].get("slurm", [uid])[0] != uid:
        found.append(Finding(name, f"The user slurm must have the uid {uid} here too", "Change the uid with usermod."))
    if status["cluster_id"] and stored.cluster and status["cluster_id"] != stored.cluster["id"]:
        fix = f"To move it here, drain it there, stop Slurm on it and delete its {CLUSTER_ID_FILE}."
        found.append(Finding(name, "It holds the munge key of another Railyard cluster", fix))
    return found


def check_foreign_slurm(host: Host) -> list[Finding]:
    """A stopped cluster still has its queue, its key and its partitions to lose."""
    status, conf = host.status, host.status.get("foreign_slurm_conf")
    if status["cluster_id"] or not (status["slurm_running"] or conf):
        return []
    discard = f"stop its Slurm daemons and move {conf} away" if conf else "stop its Slurm daemons"
    fix = f"To keep that cluster, run the playbook adopt (docs/adopting.md). To discard it, {discard}."
    return [Finding(host.inventory_name, "It has a Slurm that Railyard did not set up", fix)]
