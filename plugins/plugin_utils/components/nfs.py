"""The cluster's NFS server and its exports."""

from __future__ import annotations

import json
from typing import Any, TypedDict

from ...module_utils.errors import Finding
from ...module_utils.records import EXPORT_FILE, NFS_EXPORTED, QUOTA_SETTINGS, QUOTAS
from ...module_utils.storage import quotas
from ...module_utils.text import HEADER
from ..planning import timers
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import Command, File
from ..planning.inputs import Inputs
from ..planning.mounts import tidy
from ..planning.shapes import PATH, Shape


class Plan(TypedDict):
    """The server's."""

    directories: list[File]
    packages: list[str]
    quota_timer: timers.Timer
    quota_settings: list[File]
    quota_commands: list[Command]


class ClusterPlan(TypedDict):
    server: str
    # One file for each client, so that runs with different limits cannot undo each other.
    export_files: list[File]


def plan_host(context: HostContext) -> Plan | None:
    host, exports = context.host, context.inputs.nfs_exports
    if host.inventory_name == context.inputs.nfs_server and exports:
        limits = [
            quotas.Quota(path=tidy(e["path"]), gib=e["user_quota_gib"] or 0, exceptions=e["quota_exceptions"])
            for e in exports
            if e["user_quota_gib"] or e["quota_exceptions"]
        ]
        timer = timers.plan(host, QUOTAS, "storage.quotas", "Give new users their quotas", 5, is_wanted=bool(limits))
        # Without quotas, the program runs a last time to lift its limits.
        settings = File(path=QUOTA_SETTINGS, content=json.dumps({"format": quotas.FORMAT, "quotas": limits}) + "\n")
        return Plan(
            directories=[{"path": tidy(e["path"]), "state": "directory", "mode": e["mode"]} for e in exports],
            packages=["nfs-kernel-server", *(["quota"] if limits else [])],
            quota_timer=timer,
            quota_settings=[settings] if timer["services"] else [],
            quota_commands=[Command(run=[QUOTAS], unless=[QUOTAS, "--check"])] if timer["services"] else [],
        )
    # A former server's exports are left, since a host outside this run may still have them mounted.
    if NFS_EXPORTED in host.stack.get("hooks", []):
        cause = "It is no longer the NFS server, and still has Railyard's exports"
        fix = f"Once no host mounts them, run `rm {EXPORT_FILE.format('*')} {NFS_EXPORTED}; exportfs -ra` there."
        context.warn(cause, fix)
    return None


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    server, exports = cluster.inputs.nfs_server, cluster.inputs.nfs_exports
    if not (server and exports):
        return None
    files = [
        File(path=EXPORT_FILE.format(name), content=HEADER + "".join(_export(e, node["address"]) for e in exports))
        for name, node in cluster.records.items()
    ]
    return ClusterPlan(server=server, export_files=files)


def packages(context: HostContext) -> list[Package]:
    plan = context.ask(plan_host)
    return [Package(name) for name in plan["packages"]] if plan else []


def check_cluster_values(inputs: Inputs) -> list[Finding]:
    return [
        Finding(
            "", f"In nfs_exports, the quota of {name} is not a number of GiB", "Write digits only, or 0 for no limit."
        )
        for export in inputs.settings["nfs_exports"]
        for name, gib in export["quota_exceptions"].items()
        if isinstance(gib, bool) or not isinstance(gib, int) or gib < 0
    ]


def _export(export: dict[str, Any], address: str) -> str:
    # Root on the cluster's own hosts creates homes and imports images there.
    access = "ro" if export["read_only"] else "rw"
    return f"{tidy(export['path'])} {address}({access},sync,no_subtree_check,no_root_squash)\n"


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    # With no cluster there is no server, and nothing to do.
    works_alone=True,
    packages=packages,
    cluster_wide=("nfs_exports",),
    check_cluster_values=check_cluster_values,
    shapes={"nfs_exports.mode": Shape(r"[0-7]{3,4}", 'Write it in quotes, such as "1777".'), "nfs_exports.path": PATH},
)
