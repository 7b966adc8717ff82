"""Slurm's daemons on each host, and the configuration and accounts of the cluster."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypedDict

from ...module_utils.records import MEMBER_SYNC, Node
from ...module_utils.slurm import config, private_tmp, syntax, versions
from ..planning import (
    apt_sources,
    displaced_keys,
    duties,
    host_checks,
    job_access,
    job_rules,
    slurm_values,
    ssh_admins,
    timers,
    users,
)
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.inputs import Host, Inputs
from ..planning.shapes import LABEL, ONE_NAME, PATH, Shape
from . import weka

MOST_DATABASE_CACHE_MIB = 4096


class Plan(TypedDict):
    node_name: str
    # Some of controller, standby, compute and login.
    duties: list[str]
    repository: apt_sources.OwnRepository | None
    uid: int
    gid: int
    packages: list[str]
    gpu_devices: list[str]
    slurmd_environment: dict[str, str]
    restrict_ssh: bool
    ssh_admins: list[str]
    # The program by which PAM tells them from other users.
    admin_test: str
    database_cache_mib: int
    member_sync: timers.Timer


class ClusterPlan(TypedDict):
    # False for a cluster that has Kubernetes alone.
    is_wanted: bool
    settings: config.ClusterSettings
    # The records of this run's hosts.
    nodes: list[Node]
    standbys: list[str]
    conf_server: str
    state_directory: str
    accounting_port: str
    restoring: bool
    qos: list[dict[str, Any]]
    accounts: list[dict[str, Any]]
    locked_users: list[str]
    offboarded_users: list[str]
    # Whether a QOS refuses a job that is over one of its limits, instead of letting it wait.
    deny_on_limit: bool
    max_leavers: int
    # A run with only the tag users must then configure Slurm too.
    locks_change: bool


def plan_host(context: HostContext) -> Plan:
    host, inputs, settings = context.host, context.inputs, context.host.settings
    own_duties = context.ask(duties.of)
    uid, gid = host_checks.slurm_ids(inputs.stored)
    if repository := settings["slurm_repository"]:
        context.fetches[repository["url"]] = "slurm_repository"
    return Plan(
        node_name=context.name,
        duties=own_duties,
        repository=repository,
        uid=uid,
        gid=gid,
        packages=_package_names(host, own_duties),
        gpu_devices=[f"/dev/nvidia{gpu.minor}" for gpu in duties.gpus(host)],
        slurmd_environment=private_tmp.SLURMD_ENVIRONMENT if job_rules.private_tmp_directory(inputs) else {},
        restrict_ssh=ssh_admins.is_restricted(host, inputs),
        ssh_admins=ssh_admins.names(host),
        admin_test=ssh_admins.script(host),
        database_cache_mib=_database_cache_mib(host.machine["memory_mib"]),
        member_sync=timers.plan(
            host,
            MEMBER_SYNC,
            "slurm.member_sync",
            "Keep Slurm's accounts in step with their Unix groups",
            minutes=1,
            is_wanted="controller" in own_duties and job_access.follows_groups(inputs.settings),
        ),
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    inputs, known = cluster.inputs, cluster.all_records
    access = job_access.plan_access(inputs, users.plan_users(inputs.settings, inputs.stored)[0])
    settings = cluster_settings(inputs, known, access.filtered)
    cluster.warnings += displaced_keys.check_cluster(inputs, known, settings)
    for context in cluster.hosts.values():
        record, weka_keys = cluster.records[context.name], weka.slurm_keys(context.host)
        cluster.warnings += displaced_keys.check_node(context.host, record, weka_keys, settings["conf"])
    return ClusterPlan(
        is_wanted=inputs.slurm_controller is not None,
        settings=settings,
        nodes=list(cluster.records.values()),
        standbys=[node["inventory_name"] for node in _standbys(inputs, known)],
        conf_server=config.conf_server(settings),
        state_directory=config.state_directory(settings["conf"]),
        accounting_port=syntax.get(settings["conf"], "AccountingStoragePort") or "6819",
        restoring=bool(inputs.stored and inputs.stored.restoring),
        qos=inputs.settings["slurm_qos"],
        accounts=access.accounts,
        locked_users=access.locked,
        offboarded_users=access.offboarded,
        deny_on_limit=settings["enforce_accounts"] and job_rules.refuses_impossible_jobs(inputs),
        max_leavers=inputs.settings["slurm_max_leavers"],
        locks_change=access.filter_changes or bool(access.offboarded),
    )


def packages(context: HostContext) -> Iterator[Package]:
    host = context.host
    # A node that waits for its driver becomes a compute node within the same run.
    own_duties = {*context.ask(duties.of), *(["compute"] if host.runs_jobs else [])}
    has_source = apt_sources.has_own(host, host.settings["slurm_repository"])
    yield from (Package(name, "now" if has_source else "later") for name in _package_names(host, sorted(own_duties)))
    if "controller" in own_duties:
        yield Package("mariadb-server")


def _package_names(host: Host, own_duties: list[str]) -> list[str]:
    if host.status["slurm_version"]:
        schedmd = host.status["slurm_is_schedmd"]
    else:
        schedmd = (host.settings["slurm_repository"] or {}).get("names") == "schedmd"
    return versions.packages(own_duties, schedmd, host.machine["os"])


def _database_cache_mib(memory_mib: int) -> int:
    """An eighth of the memory, rounded down to a power of two."""
    return min(MOST_DATABASE_CACHE_MIB, (1 << (memory_mib // 8).bit_length()) // 2)


def _standbys(inputs: Inputs, known: dict[str, Node]) -> list[Node]:
    return [node for host in inputs.standbys for node in known.values() if node["inventory_name"] == host]


def cluster_settings(inputs: Inputs, known: dict[str, Node], locked_users: dict[str, int]) -> config.ClusterSettings:
    settings, release = inputs.settings, host_checks.controller_release(inputs)
    controller = next(node for node in known.values() if node["inventory_name"] == inputs.controller)
    partitions = settings["slurm_partitions"] or config.DEFAULT_PARTITIONS
    groups_by_host: dict[str, list[str]] = {host: [] for host in inputs.groups.get("all", [])}
    for group in sorted({group for partition in partitions for group in partition["groups"]}):
        for host in inputs.groups.get(group, []):
            groups_by_host.setdefault(host, []).append(group)
    has_budgets = any(
        entry["max_gpu_hours"] is not None for entry in settings["slurm_accounts"] + settings["slurm_qos"]
    )
    return config.ClusterSettings(
        cluster_name=slurm_values.cluster_name(settings),
        controller_name=controller["name"],
        controller_address=controller["address"],
        standbys={node["name"]: node["address"] for node in _standbys(inputs, known)},
        conf=settings["slurm_conf"],
        cgroup_conf=settings["slurm_cgroup_conf"],
        partitions=settings["slurm_partitions"],
        groups_by_host=groups_by_host,
        enforce_accounts=bool(settings["slurm_accounts"] or settings["slurm_qos"]),
        config_overrides=settings["slurm_config_overrides"],
        controller_prolog=bool(settings["scripts_controller_prolog"]),
        controller_epilog=bool(settings["scripts_controller_epilog"]),
        topology=settings["slurm_topology"] != "none",
        plugstack=settings["slurm_plugstack"],
        release=list(release) if release else None,
        locked_users=locked_users,
        private_tmp_directory=job_rules.private_tmp_directory(inputs),
        refuse_impossible_jobs=job_rules.refuses_impossible_jobs(inputs),
        budget_period=settings["slurm_budget_period"] if has_budgets else None,
        preemption=any(qos["preempts"] for qos in settings["slurm_qos"]),
    )


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    packages=packages,
    cluster_wide=(
        *("slurm_conf", "slurm_cgroup_conf", "slurm_dbd_conf", "slurm_config_overrides", "slurm_plugstack"),
        *("slurm_partitions", "slurm_accounts", "slurm_qos", "slurm_topology", "slurm_budget_period"),
        *("slurm_private_tmp", "slurm_private_tmp_dir", "slurm_refuse_impossible_jobs", "slurm_max_leavers"),
    ),
    shapes={
        "slurm_ssh_admins": Shape(r"[\w.@][\w.@-]*", ONE_NAME),
        "slurm_switches": LABEL,
        "slurm_private_tmp_dir": Shape(
            rf"(?!/+(tmp|dev)(/|$)){PATH.pattern}", "Give an absolute path outside /tmp and /dev."
        ),
        "slurm_qos.flags": Shape(r"[A-Za-z]+", "Give each flag alone, such as NoDecay."),
        "slurm_qos.usage_factor": Shape(r"\d+(\.\d+)?", "Write a number such as 0.5."),
        "slurm_plugstack": Shape(
            r"(required|optional) [\w./+-]+\.so( (?:(?!#)[!-~])+)*",
            "Name each plugin, as in: optional /usr/lib/x.so key=value. A # would begin a comment.",
        ),
    },
    check_values=slurm_values.check_host_values,
    check_cluster_values=slurm_values.check_cluster_values,
)
