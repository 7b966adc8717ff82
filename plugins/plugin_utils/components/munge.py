"""munge, on every host that runs one of Slurm's daemons."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.errors import Finding, Refusal
from ...module_utils.munge import keys
from ..planning import apt_sources, duties, slurm_values
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.inputs import Inputs


class Plan(TypedDict):
    runs_munge: bool
    # Of the key that the host has. None if it has none, or one that munge would refuse.
    key_digest: str | None


class ClusterPlan(TypedDict):
    cluster_name: str


def plan_host(context: HostContext) -> Plan:
    return Plan(runs_munge=bool(context.ask(duties.of)), key_digest=context.host.stack.get("munge_key_digest"))


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    return ClusterPlan(cluster_name=slurm_values.cluster_name(cluster.inputs.settings))


def packages(context: HostContext) -> list[Package]:
    has_source = apt_sources.has_own(context.host, context.host.settings["slurm_repository"])
    is_wanted = context.ask(duties.of) or context.host.runs_jobs
    return [Package("munge", "now" if has_source else "later")] if is_wanted else []


def check_cluster_values(inputs: Inputs) -> list[Finding]:
    try:
        if inputs.settings["munge_key"]:
            keys.decode(inputs.settings["munge_key"])
    except Refusal as error:
        return [Finding("", str(error), "Make one with `head -c 128 /dev/urandom | base64 -w0`.")]
    return []


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    packages=packages,
    cluster_wide=("munge_key",),
    check_cluster_values=check_cluster_values,
)
