"""The cluster's NFS server and its exports."""

from __future__ import annotations

from typing import Any, TypedDict

from ...module_utils.records import EXPORT_FILE, NFS_EXPORTED
from ...module_utils.text import HEADER
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import File
from ..planning.mounts import tidy
from ..planning.shapes import PATH, Shape


class Plan(TypedDict):
    """The server's."""

    directories: list[File]


class ClusterPlan(TypedDict):
    server: str
    # One file for each client, so that runs with different limits cannot undo each other.
    export_files: list[File]


def plan_host(context: HostContext) -> Plan | None:
    host, exports = context.host, context.inputs.nfs_exports
    if host.inventory_name == context.inputs.nfs_server and exports:
        return Plan(directories=[{"path": tidy(e["path"]), "state": "directory", "mode": e["mode"]} for e in exports])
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
    return [Package("nfs-kernel-server")] if context.ask(plan_host) else []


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
    shapes={"nfs_exports.mode": Shape(r"[0-7]{3,4}", 'Write it in quotes, such as "1777".'), "nfs_exports.path": PATH},
)
