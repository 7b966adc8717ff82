"""Every host's name, limits, time and apt settings."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.slurm import config
from ..planning import apt_settings
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import File
from ..planning.inputs import Host
from ..planning.shapes import ONE_NAME, Shape


class Plan(TypedDict):
    hostname: str
    apt_files: list[File]
    packages: list[str]
    # None when time is left to others.
    time_daemon: str | None
    time_servers: list[str]


class ClusterPlan(TypedDict):
    hosts_table: str
    # A move between Slurm and Kubernetes changes whose keys the table lists, and only the second plan knows of it.
    rewrites_table: bool


def plan_host(context: HostContext) -> Plan:
    host = context.host
    current = host.status["hostname"]
    return Plan(
        # A host keeps a domain that it has after its name.
        hostname=current if current.partition(".")[0] == context.name else context.name,
        apt_files=apt_settings.files(host),
        packages=host.settings["base_packages"],
        time_daemon=_time_daemon(host),
        time_servers=host.settings["base_time_servers"],
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    stored = cluster.inputs.stored_nodes
    keys_differ = any(
        cluster.all_records[name].get("ssh_host_key") != stored[name].get("ssh_host_key") for name in stored
    )
    return ClusterPlan(
        hosts_table=config.hosts_table(cluster.all_records), rewrites_table=cluster.inputs.second_pass and keys_differ
    )


def packages(context: HostContext) -> list[Package]:
    plan = context.ask(plan_host)
    return [Package(name) for name in [*plan["packages"], plan["time_daemon"]] if name]


def _time_daemon(host: Host) -> str | None:
    if not host.settings["base_time_enabled"]:
        return None
    return "chrony" if host.settings["base_time_servers"] else host.status["time_daemon"] or "chrony"


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    packages=packages,
    shapes={
        "base_time_servers": Shape(r"[A-Za-z0-9:][\w.:-]*", ONE_NAME),
        "base_packages": Shape(r"[a-z0-9][a-z0-9+.-]+", ONE_NAME),
        "base_unpinned_packages": Shape(r"[a-z0-9*][a-z0-9+.*-]+", ONE_NAME),
        "base_proxy": Shape(
            r"https?://[\w.-]+(:\d+)?/?", "Write it like http://proxy.example.com:3128, without a password."
        ),
        "base_proxy_exceptions": Shape(r"[\w.-]+", ONE_NAME),
    },
)
