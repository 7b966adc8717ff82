"""Chooses the scheduler. No other code names an implementation, so a new one is added here."""

from __future__ import annotations

from pathlib import Path

from ..host import hosts_file
from . import slurm
from .interface import Resource, Scheduler
from .none import NoScheduler

# site.yml writes these, and no role that works alone does.
CLUSTER_MARKS = (hosts_file.TABLE, Path("/etc/railyard/cluster-id"))


def for_cluster(timeout: float = 60) -> Scheduler:
    """For code that only runs in a cluster. `timeout` is the number of seconds to wait for each answer."""
    return slurm.SlurmScheduler(timeout)


def for_this_host() -> Scheduler:
    """The scheduler that could start a job on this host now, or still has one running here."""
    if slurm.local_jobs() or slurm.may_start_jobs_here():
        return slurm.SlurmScheduler()
    # People are logged in to these hosts for weeks, and a change that waited for them would never be made.
    if slurm.is_login_node_or_controller():
        return NoScheduler(protected=[])
    # The same goes for the shared /home on a cluster's other hosts.
    if any(mark.exists() for mark in CLUSTER_MARKS):
        return NoScheduler(protected=[Resource.GPUS])
    return NoScheduler()
