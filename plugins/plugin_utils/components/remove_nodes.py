"""The other hosts that must hear of a node's removal."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.slurm.config import ClusterSettings
from ..planning.component import Component
from ..planning.context import ClusterContext
from . import monitoring, slurm


class ClusterPlan(TypedDict):
    settings: ClusterSettings
    standbys: list[str]
    nfs_server: str | None
    monitoring_server: str | None


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    if not cluster.inputs.removing:
        return None
    slurm_plan, monitored = cluster.ask(slurm.plan_cluster), cluster.ask(monitoring.plan_cluster)
    return ClusterPlan(
        settings=slurm_plan["settings"],
        standbys=slurm_plan["standbys"],
        nfs_server=cluster.inputs.nfs_server,
        monitoring_server=monitored["server"] if monitored else None,
    )


COMPONENT = Component(plan_cluster=plan_cluster, is_read_by_discovery=False)
