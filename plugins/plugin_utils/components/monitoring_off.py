"""The parts of monitoring that hosts have and should no longer have."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.errors import Finding
from ..planning import monitored
from ..planning.component import Component, Setback
from ..planning.context import ClusterContext, HostContext
from . import exporters, grafana, logs


class FormerHost(TypedDict):
    name: str
    machine_id: str


class ClusterPlan(TypedDict):
    # For the hosts of this run, by inventory name.
    parts: dict[str, list[str]]
    # No play reaches these, since they are in none of Railyard's groups.
    former_hosts: list[FormerHost]


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    inputs = cluster.inputs
    if inputs.monitor and monitored.server_record(cluster) is None:
        return None  # The old server goes on until the new one is there.
    parts = {}
    for name, context in cluster.hosts.items():
        wanted = _wanted_parts(context)
        if unwanted := [part for part in context.host.status.get("monitoring_parts", []) if part not in wanted]:
            parts[name] = unwanted
            cause = f"The step monitoring turns off its {', '.join(unwanted)}"
            cluster.warnings.append(Finding(name, cause, "Packages and data stay."))
    listed = inputs.groups.get("all", [])
    former = [node for node in monitored.former_servers(cluster) if node["inventory_name"] in listed]
    for node in cluster.all_records.values():
        name = node["inventory_name"]
        if node in former:
            cause = "It is in none of Railyard's groups any more, so the step monitoring stops its part"
            cluster.warnings.append(Finding(name, cause, "Then forget it with the playbook remove_nodes."))
        elif "monitoring" in node["groups"] and name not in inputs.groups.get("monitoring", []):
            cause = "It has left the group monitoring, but is not in this run, so its services and alerts go on"
            cluster.warnings.append(Finding(name, cause, "Run site.yml with it in the inventory and in --limit."))
    hosts = [FormerHost(name=node["inventory_name"], machine_id=node["machine"]["machine_id"]) for node in former]
    return ClusterPlan(parts=parts, former_hosts=hosts) if parts or hosts else None


def _wanted_parts(context: HostContext) -> set[str]:
    if (exported := context.ask(exporters.plan_host)) is None:
        return set()
    is_server = monitored.is_server(context)
    has_grafana, has_logs = context.ask(grafana.plan_host) is not None, context.ask(logs.plan_host) is not None
    wanted = {
        "node_exporter": True,
        "dcgm_exporter": exported["dcgm_exporter"] is not None,
        "slurm_metrics": exported["exports_slurm"],
        "prometheus": is_server,
        "grafana": has_grafana,
        "grafana_repository": has_grafana,
        "logs": has_logs,
        "log_rotation": has_logs and is_server,
    }
    return {part for part, is_wanted in wanted.items() if is_wanted}


COMPONENT = Component(
    plan_cluster=plan_cluster,
    optional_results={
        "monitoring_retired": Setback(
            "A former monitoring host was not stopped", "Mend it, or take it out with remove_nodes."
        )
    },
)
