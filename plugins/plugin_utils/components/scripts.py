"""Which kinds of the operator's scripts a host gets. The scripts themselves may be secret, and are in no plan."""

from __future__ import annotations

from typing import TypedDict

from ..planning import host_checks
from ..planning.component import Component
from ..planning.context import HostContext


class Plan(TypedDict):
    kinds: list[str]
    # slurmctld runs its own hooks as the user slurm.
    slurm_gid: int


def plan_host(context: HostContext) -> Plan:
    host, kinds = context.host, ["all"]
    if "slurm_controller" in host.groups:
        kinds.append("controller")
    if context.inputs.is_login(host):
        kinds.append("login")
    if host.is_compute_node:
        kinds.append("compute")
    if host.runs_jobs:
        kinds += ["prolog", "epilog"]
    if "slurm_controller" in host.groups:
        kinds += ["controller_prolog", "controller_epilog"]
    return Plan(kinds=kinds, slurm_gid=host_checks.slurm_ids(context.inputs.stored)[1])


COMPONENT = Component(
    plan_host=plan_host,
    cluster_wide=("scripts_controller_prolog", "scripts_controller_epilog"),
    is_read_by_discovery=False,
)
