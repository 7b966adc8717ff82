"""Which nodes the end of a run drains, waits for and tests."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.records import is_scheduled
from ..planning import node_network
from ..planning.component import Component
from ..planning.context import ClusterContext, causes_by_host


class ClusterPlan(TypedDict):
    # The reason for each node that has a fault.
    drain: dict[str, str]
    # The name in the cluster of each of this run's compute nodes, by inventory name.
    compute_nodes: dict[str, str]
    unreachable_nodes: list[str]
    # Without its driver, a node has not shown that the fault for which it was drained is gone.
    unready_nodes: list[str]


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    stored, unreachable = cluster.inputs.stored_nodes, cluster.inputs.unreachable
    # An unreachable host is left to Slurm, which notices by itself. It may be only SSH that is down.
    causes = causes_by_host(fault for fault in cluster.faults if fault.host not in unreachable)
    return ClusterPlan(
        drain={
            name: causes[node["inventory_name"]] for name, node in stored.items() if node["inventory_name"] in causes
        },
        compute_nodes={node["inventory_name"]: name for name, node in cluster.records.items() if is_scheduled(node)},
        unreachable_nodes=[name for name, node in stored.items() if node["inventory_name"] in unreachable],
        unready_nodes=[
            context.name
            for context in cluster.hosts.values()
            if context.host.is_gpu_node and not node_network.is_known(context)
        ],
    )


COMPONENT = Component(plan_cluster=plan_cluster)
