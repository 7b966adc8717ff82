"""Where a cluster's monitoring runs, and which hosts have left it."""

from __future__ import annotations

from ...module_utils.records import GROUPS, PROVIDER_SLURM, Node
from .context import ClusterContext, HostContext


def is_server(context: HostContext) -> bool:
    return context.host.inventory_name == context.inputs.monitor


def server_record(cluster: ClusterContext) -> Node | None:
    """None when there is no monitoring host, or no run has included it yet."""
    monitor = cluster.inputs.monitor
    return next((node for node in cluster.all_records.values() if node["inventory_name"] == monitor), None)


def former_servers(cluster: ClusterContext) -> list[Node]:
    """The recorded hosts whose only group was monitoring, and which are out of it."""
    members = {name for group in (*GROUPS, PROVIDER_SLURM) for name in cluster.inputs.groups.get(group, [])}
    return [
        node
        for node in cluster.all_records.values()
        if set(node["groups"]).intersection(GROUPS) == {"monitoring"} and node["inventory_name"] not in members
    ]
