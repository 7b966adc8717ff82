"""Whether the cluster is monitored. The role applies exporters, prometheus, grafana and logs."""

from __future__ import annotations

from typing import TypedDict

from ..planning import monitored
from ..planning.component import Component
from ..planning.context import ClusterContext


class ClusterPlan(TypedDict):
    server: str
    address: str


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    server = monitored.server_record(cluster)
    return ClusterPlan(server=server["inventory_name"], address=server["address"]) if server else None


COMPONENT = Component(plan_cluster=plan_cluster)
