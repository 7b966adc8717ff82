"""The keys of preflight_plan in version 0.1.0, which an operator's play may read. No role does, and none is added."""

from __future__ import annotations

from typing import Any, cast

from .components import (
    base,
    container_toolkit,
    cuda,
    docker,
    enroot,
    example,
    exporters,
    firewall,
    grafana,
    health,
    lustre,
    monitoring,
    nccl,
    nccl_tests,
    nfs,
    nvidia,
    prometheus,
    pyxis,
    rdma,
    repositories,
    scratch,
    scripts,
    slurm,
    storage,
    tcpxo,
    topology,
    users,
    verify,
    weka,
)
from .plan_types import Plan
from .planning import apt_settings, gpu_stack, host_checks, monitored, mounts
from .planning.context import ClusterContext, HostContext

View = dict[str, Any]


def added_to(plan: Plan, cluster: ClusterContext) -> Plan:
    slurm_plan, user_plan = cluster.ask(slurm.plan_cluster), cluster.ask(users.plan_cluster)
    verified, exports = cluster.ask(verify.plan_cluster), cluster.ask(nfs.plan_cluster)
    server, watched = cluster.ask(monitoring.plan_cluster), cluster.ask(prometheus.plan_cluster)
    view = {
        **slurm_plan,
        **cluster.ask(base.plan_cluster),
        **cluster.ask(nvidia.plan_cluster),
        **cluster.ask(topology.plan_cluster),
        **cluster.ask(enroot.plan_cluster),
        "hosts": {name: _host(context) for name, context in cluster.hosts.items()},
        "drain": verified["drain"],
        "silent_nodes": verified["unreachable_nodes"],
        "nfs_server": cluster.inputs.nfs_server,
        "export_files": exports["export_files"] if exports else [],
        "monitoring": {**server, **watched} if server and watched else None,
        "manage_users": user_plan is not None,
        "users": user_plan["users"] if user_plan else [],
        "groups": user_plan["groups"] if user_plan else [],
        "slurm_ids": host_checks.slurm_ids(cluster.inputs.stored),
    }
    view["slurm"] = view.pop("settings")
    del view["is_wanted"]
    return cast(Plan, view | plan)


def _host(context: HostContext) -> View:
    base_plan, slurm_plan = context.ask(base.plan_host), context.ask(slurm.plan_host)
    firewall_plan = context.ask(firewall.plan_host)
    return {
        "name": context.name,
        "hostname": base_plan["hostname"],
        "address": context.address,
        "duties": slurm_plan["duties"],
        "has_users": context.ask(example.plan_host) is not None,
        "script_kinds": [kind for kind in context.ask(scripts.plan_host)["kinds"] if kind not in ("all", "controller")],
        "slurm_packages": slurm_plan["packages"],
        "gpu_devices": slurm_plan["gpu_devices"],
        "restrict_ssh": slurm_plan["restrict_ssh"],
        "ssh_admins": slurm_plan["ssh_admins"],
        "database_cache_mib": slurm_plan["database_cache_mib"],
        "proxy_environment": apt_settings.proxy_environment(context.host.settings),
        "time_daemon": base_plan["time_daemon"],
        "health": context.ask(health.plan_host)["config"],
        "builds_nccl_tests": context.ask(nccl_tests.plan_host) is not None,
        "trusted_networks": firewall_plan["trusted_networks"] if firewall_plan else [],
        "monitoring": _monitoring(context),
        "rdma": context.ask(rdma.plan_host),
        "gpu": _gpu(context),
        "network": _network(context),
        "storage": _storage(context),
        "containers": _containers(context),
        "repositories": context.ask(repositories.plan_host),
    }


def _monitoring(context: HostContext) -> View | None:
    if (exported := context.ask(exporters.plan_host)) is None:
        return None
    return {
        "is_server": monitored.is_server(context),
        "exports_gpus": exported["dcgm_exporter"] is not None,
        "dcgm_ids": exported["dcgm_ids"],
        "grafana": context.ask(grafana.plan_host) or {"downloads": [], "files": []},
    }


def _gpu(context: HostContext) -> View | None:
    plan, stack, toolkit = context.ask(nvidia.plan_host), context.ask(gpu_stack.choose), context.ask(cuda.plan_host)
    if plan is None or stack is None:
        return None
    return {
        **plan,
        "toolkit_packages": toolkit["packages"] if toolkit else [],
        "toolkit_home": toolkit["home"] if toolkit else None,
        "nccl_packages": context.ask(nccl.package_names),
        "uses_nvidia_repository": stack.uses_nvidia_repository,
        "components": context.ask(repositories.plan_host)["components"],
    }


def _network(context: HostContext) -> View | None:
    addressed, nccl_plan = context.ask(topology.plan_host), context.ask(nccl.plan_host)
    if not addressed["is_known"]:
        return None
    view: View = {"ipoib": addressed["ipoib"]}
    if nccl_plan:
        view |= {"nccl_conf": nccl_plan["settings"]["text"], "nccl_topology": nccl_plan["topology"]}
    return view


def _storage(context: HostContext) -> View:
    client, local, served = context.ask(lustre.plan_host), context.ask(scratch.plan_host), context.ask(nfs.plan_host)
    return {
        **context.ask(storage.plan_host),
        "lustre": client,
        "lustre_units": client["units"] if client else [],
        "weka": context.ask(weka.plan_host),
        "slurm_keys": weka.slurm_keys(context.host),
        "scratch": local["path"] if local else None,
        "exported": served["directories"] if served else [],
        "shared_writable": context.ask(mounts.decide).shared_writable,
    }


def _containers(context: HostContext) -> View:
    toolkit, docker_plan = context.ask(container_toolkit.plan_host), context.ask(docker.plan_host)
    enroot_plan, plugin = context.ask(enroot.plan_host), context.ask(pyxis.plan_host)
    with_pyxis = None
    if enroot_plan and plugin:
        with_pyxis = {**enroot_plan, "system": plugin["system"], "pyxis_debs": plugin["debs"]}
    return {
        "toolkit_packages": toolkit["packages"],
        "optional": toolkit["optional"],
        "downloads": toolkit["downloads"],
        "files": toolkit["files"],
        "docker_packages": docker_plan["packages"] if docker_plan else [],
        "tcpxo": context.ask(tcpxo.plan_host) is not None,
        "enroot": with_pyxis,
        "uploads": enroot_plan["uploads"] if enroot_plan else [],
    }
