"""Prometheus and Alertmanager on the monitoring host, and the hosts that they watch."""

from __future__ import annotations

import json
from typing import TypedDict

from ...module_utils.records import TARGET_FILE
from ..planning import monitored, slurm_values
from ..planning.component import Component, Setback
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import File
from ..planning.inputs import Host, Inputs
from ..planning.shapes import Shape
from ..planning.users import plan_users
from . import exporters


class Plan(TypedDict):
    """The monitoring host's."""

    cluster_name: str
    scrape_seconds: int
    retention: str
    pagerduty_url: str
    # Who may use Alertmanager.
    admin_uids: list[int]


class ClusterPlan(TypedDict):
    server: str
    # A file for each host, so that runs on different hosts cannot undo each other.
    target_files: list[File]


def plan_host(context: HostContext) -> Plan | None:
    if not monitored.is_server(context):
        return None
    settings = context.host.settings
    return Plan(
        cluster_name=slurm_values.cluster_name(context.inputs.settings),
        scrape_seconds=settings["prometheus_scrape_seconds"],
        retention=settings["prometheus_retention"],
        pagerduty_url=settings["prometheus_pagerduty_url"],
        admin_uids=_admin_uids(context.host, context.inputs),
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    if (server := monitored.server_record(cluster)) is None:
        return None
    watched = ((context.name, context.ask(exporters.plan_host)) for context in cluster.hosts.values())
    files = [_target_file(name, plan) for name, plan in watched if plan]
    files += [File(path=TARGET_FILE.format(node["name"]), state="absent") for node in monitored.former_servers(cluster)]
    return ClusterPlan(server=server["inventory_name"], target_files=files)


def _target_file(name: str, plan: exporters.Plan) -> File:
    targets = {"node": plan["node_exporter"], "dcgm": plan["dcgm_exporter"]}
    groups = [{"targets": [target], "labels": {"job": job, "node": name}} for job, target in targets.items() if target]
    return File(path=TARGET_FILE.format(name), content=json.dumps(groups) + "\n")


def _admin_uids(host: Host, inputs: Inputs) -> list[int]:
    users, _, _ = plan_users(inputs.settings, inputs.stored)
    operator = host.status.get("operator")
    uids = {0, *host.settings["prometheus_admin_uids"], *(user["uid"] for user in users if user["admin"])}
    return sorted(uids | {operator["uid"]} if operator else uids)


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    shapes={"prometheus_retention": Shape(r"[1-9]\d*[hdwy]", "Write it like 30d.")},
    ranges={"prometheus_scrape_seconds": (1, 60), "prometheus_admin_uids": (0, 2**32 - 2)},
    optional_results={
        "prometheus_targeted": Setback(
            "Prometheus was not told of these hosts", "Mend the monitoring host, and run again."
        )
    },
)
