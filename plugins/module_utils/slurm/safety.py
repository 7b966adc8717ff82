"""The gate for a change to the cluster: which new configurations would cost jobs."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..errors import some_of
from .commands import Job
from .nodes import HARMLESS_KEYS
from .syntax import first_values

NodeSettings = dict[str, dict[str, str]]
# Slurm loses its jobs, or its hold on them, when one of these changes.
RESTART_KEYS = (
    *("AuthType", "AuthInfo", "CredType", "SlurmUser", "SlurmdUser", "SlurmctldPort", "SlurmdPort"),
    *("StateSaveLocation", "SlurmdSpoolDir", "SelectType", "SwitchType", "ProctrackType", "JobContainerType"),
    "NamespaceType",
)
# Queued jobs do not depend on these.
KEYS_OF_RUNNING_JOBS = ("JobContainerType", "NamespaceType")


def changed_restart_keys(before: str, after: str) -> list[str]:
    return [key for key in RESTART_KEYS if first_values(before, key) != first_values(after, key)]


def threats_to_jobs(before: str, after: str, jobs: list[Job], busy: Collection[str] = ()) -> list[str]:
    """One line for each way in which going from the slurm.conf `before` to `after` would harm a job."""
    used = {partition for job in jobs for partition in job.partitions}
    # Every partition in use counts, not only those in `before`: one made with scontrol is lost as well.
    lost = used - set(first_values(after, "PartitionName"))
    threats = [f"partition {name} still has jobs, and would be removed" for name in sorted(lost)]
    for key in changed_restart_keys(before, after):
        if key in KEYS_OF_RUNNING_JOBS and busy:
            threats.append(f"{key} cannot change while jobs run")
        elif key not in KEYS_OF_RUNNING_JOBS and jobs:
            threats.append(f"{key} cannot change while there are jobs")
    return threats + _threats_to_nodes(node_settings(before), node_settings(after), sorted(busy))


def threats_to_any_job(before: str, after: str) -> list[str]:
    """For when the queue cannot be read: every partition and node is taken to have jobs."""
    everywhere = Job("", "", tuple(first_values(before, "PartitionName")))
    return threats_to_jobs(before, after, [everywhere], node_settings(before))


def node_settings(slurm_conf: str) -> NodeSettings:
    """The keys of each NodeName line, by node. Railyard writes one line for each node."""
    lines = re.findall(r"^NodeName=(\S+)(.*)", slurm_conf, re.MULTILINE)
    pairs = {name: re.findall(r'(\w+)=("[^"]*"|\S*)', rest) for name, rest in lines if name.upper() != "DEFAULT"}
    return {name: {key.lower(): value for key, value in found} for name, found in pairs.items()}


def _threats_to_nodes(before: NodeSettings, after: NodeSettings, busy: list[str]) -> list[str]:
    harmed: dict[str, list[str]] = {}
    for name in busy:
        if name not in before:
            continue  # Not one of Railyard's lines: a dynamic node, or one of a range in slurm_conf.
        if name not in after:
            harmed.setdefault("be removed", []).append(name)
        elif before[name].get("nodeaddr") != after[name].get("nodeaddr"):
            harmed.setdefault("get another address", []).append(name)
        elif {key for key, _ in before[name].items() ^ after[name].items()} - HARMLESS_KEYS:
            harmed.setdefault("get other resources", []).append(name)
    return [f"jobs still run on {some_of(names)}, which would {harm}" for harm, names in harmed.items()]
