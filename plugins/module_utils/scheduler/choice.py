"""Chooses the scheduler. No other code names an implementation, so a new one is added here."""

from __future__ import annotations

from pathlib import Path

from ..host import hosts_file
from ..kubernetes import api, control, places, settings
from . import slurm
from .both import BothSchedulers
from .interface import Resource, Scheduler
from .kubernetes import KubernetesScheduler
from .none import NoScheduler

# site.yml writes these, and no role that works alone does.
CLUSTER_MARKS = (hosts_file.TABLE, Path("/etc/railyard/cluster-id"))


def each_of_cluster(timeout: float = 60) -> dict[str, Scheduler]:
    """The cluster's schedulers by name. Only the first controller can reach Kubernetes in this way.

    `timeout` is the number of seconds to wait for each answer.
    """
    if (access := settings.access()) is None:
        return {"Slurm": for_slurm(timeout)}
    beside = {"Slurm": for_slurm(timeout)} if access["with_slurm"] else {}
    return beside | {"Kubernetes": KubernetesScheduler(control.connect(timeout))}


def for_cluster(timeout: float = 60) -> Scheduler:
    """All of the cluster's nodes, whichever scheduler has them."""
    first, *others = each_of_cluster(timeout).values()
    return BothSchedulers(first, others[0]) if others else first


def for_slurm(timeout: float = 60) -> Scheduler:
    """For what concerns only Slurm's nodes, and must work while Kubernetes is down."""
    return slurm.SlurmScheduler(timeout)


def for_own_node(timeout: float = 60) -> Scheduler:
    """For a service on a node: the scheduler that the node belongs to."""
    if places.MEMBER.exists() and (member := settings.member())["runs_pods"]:
        return KubernetesScheduler(api.as_own_node(timeout), member["name"])
    return for_slurm(timeout)


def for_this_host() -> Scheduler:
    """The scheduler that could start a job on this host now, or still has one running here."""
    if slurm.local_jobs() or slurm.may_start_jobs_here():
        return slurm.SlurmScheduler()
    if settings.runs_pods():
        return for_own_node()
    # People are logged in to these hosts for weeks, and a change that waited for them would never be made.
    if slurm.is_login_node_or_controller():
        return NoScheduler(protected=[])
    # The same goes for the shared /home on a cluster's other hosts.
    if any(mark.exists() for mark in CLUSTER_MARKS):
        return NoScheduler(protected=[Resource.GPUS])
    return NoScheduler()
