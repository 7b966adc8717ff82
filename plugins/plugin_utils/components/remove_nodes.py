"""The other hosts that must hear of a node's removal."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.slurm.config import ClusterSettings
from ..planning.component import Component
from ..planning.context import ClusterContext
from ..planning.entries import Command
from . import handover, monitoring, slurm


class ClusterPlan(TypedDict):
    settings: ClusterSettings
    with_slurm: bool
    standbys: list[str]
    control_plane: list[str]
    leave_kubernetes: Command
    nfs_server: str | None
    monitoring_server: str | None


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    if not cluster.inputs.removing:
        return None
    slurm_plan, monitored = cluster.ask(slurm.plan_cluster), cluster.ask(monitoring.plan_cluster)
    return ClusterPlan(
        settings=slurm_plan["settings"],
        with_slurm=slurm_plan["is_wanted"],
        standbys=slurm_plan["standbys"],
        control_plane=cluster.inputs.control_plane,
        leave_kubernetes=handover.leave_kubernetes(),
        nfs_server=cluster.inputs.nfs_server,
        monitoring_server=monitored["server"] if monitored else None,
    )


COMPONENT = Component(plan_cluster=plan_cluster, is_read_by_discovery=False)
