"""The cluster's local users and groups."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.host.accounts import Group, User
from ..planning import slurm_values, users
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext


class ClusterPlan(TypedDict):
    cluster_name: str
    users: list[User]
    groups: list[Group]


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    settings = cluster.inputs.settings
    if not settings["users_enabled"]:
        return None
    accounts, groups, _ = users.plan_users(settings, cluster.inputs.stored)
    return ClusterPlan(cluster_name=slurm_values.cluster_name(settings), users=accounts, groups=groups)


def packages(context: HostContext) -> list[Package]:
    return [Package("sudo", "later")] if context.inputs.settings["users_enabled"] else []


COMPONENT = Component(
    plan_cluster=plan_cluster, packages=packages, cluster_wide=("users_enabled", "users_list", "users_groups")
)
