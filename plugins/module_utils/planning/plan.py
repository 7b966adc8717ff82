"""Turns what was discovered, remembered and declared into every decision of a run. It touches no host."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..errors import Finding, describe
from ..hardware.catalog import gpu_type
from ..records import RECORD_FORMAT, Node
from ..slurm import accounting, config, syntax, versions
from ..slurm import nodes as node_lines
from . import cluster_checks, expectations, host_checks, identity, spelling, users, values
from .inputs import Host, Inputs


def make_plan(inputs: Inputs) -> dict[str, Any]:
    """`problems` stop the run; when there are none, `skipped_hosts` names the hosts that it leaves out."""
    memory = inputs.memory
    stored = memory.nodes if memory else {}
    problems, warnings = spelling.check_groups(inputs.groups)
    problems += inputs.problems + values.check_cluster_values(inputs.settings, inputs.groups)
    warnings += inputs.warnings + cluster_checks.setting_warnings(inputs)
    warnings += users.forgotten_users(inputs.settings, memory)
    accounts, groups, user_problems = users.plan_users(inputs.settings, memory)
    addresses = {
        host.inventory_name: identity.cluster_address(host, stored.get(identity.node_name(host)))
        for host in inputs.hosts
    }
    problems += user_problems + users.check_lockout(inputs.hosts, accounts)
    problems += identity.check_duplicates(inputs.hosts, addresses)

    faults, oddities = _check_hosts(inputs, addresses)
    faults += [fault for host in inputs.hosts for fault in users.check_host(host, accounts, groups)]
    faulty = {fault.host for fault in faults}
    nodes = {
        host.inventory_name: _record(host, str(addresses[host.inventory_name]))
        for host in inputs.hosts
        if host.inventory_name not in faulty
    }
    problems += [problem for node in nodes.values() for problem in _check_reservations(node)]
    if memory:
        problems += cluster_checks.check_memory(inputs, memory) + cluster_checks.check_mass_drain(faulty, memory)
    faults += [
        Finding(host, reason, "Check that it is on, and its SSH, sudo and Python.")
        for host, reason in inputs.silent.items()
    ]
    warnings += [oddity for oddity in oddities if oddity.host not in faulty]
    if problems or memory is None or any(fault.host == inputs.controller for fault in faults):
        return {"problems": describe(problems + faults), "notices": describe(warnings)}

    known = stored | {node["name"]: node for node in nodes.values()}
    settings = _cluster_settings(inputs, known)
    ready = [host for host in inputs.hosts if host.inventory_name in nodes]
    return {
        "problems": [],
        "notices": describe(warnings),
        "skipped_hosts": _causes_by_host(faults),
        "skipped_lines": describe(faults),
        "drain": _drains(inputs, faults, stored),
        "silent_nodes": [name for name, node in stored.items() if node["inventory_name"] in inputs.silent],
        "kinds": _kinds(ready),
        "hosts": {host.inventory_name: _host_plan(host, inputs) for host in ready},
        "nodes": list(nodes.values()),
        "hosts_table": config.hosts_table(known),
        "manage_users": inputs.settings["users_enabled"],
        "users": accounts,
        "groups": groups,
        "slurm": settings,
        "slurm_ids": host_checks.slurm_ids(memory),
        "conf_server": f"{settings['controller_address']}:{syntax.get(settings['conf'], 'SlurmctldPort') or 6817}",
        "accounting_port": syntax.get(settings["conf"], "AccountingStoragePort") or "6819",
        "qos": inputs.settings["slurm_qos"],
        "accounts": accounting.with_default_account(inputs.settings["slurm_accounts"], [u["name"] for u in accounts]),
    }


def _check_hosts(inputs: Inputs, addresses: dict[str, str | None]) -> tuple[list[Finding], list[Finding]]:
    memory = inputs.memory
    stored = memory.nodes if memory else {}
    gpu_hosts = {identity.node_name(host): host for host in inputs.hosts if "gpu_nodes" in host.groups}
    recorded = {name: node["machine"] for name, node in stored.items() if node["gres"]}
    peers = expectations.Peers((recorded | {name: host.machine for name, host in gpu_hosts.items()}).values())
    release = next((host_checks.slurm_release(h) for h in inputs.hosts if h.inventory_name == inputs.controller), None)
    if memory and not release:
        release = versions.release_of(memory.status["slurm_version"] or "")
    faults = identity.check_against_records(inputs.hosts, addresses, stored)
    oddities = []
    for host in inputs.hosts:
        faults += identity.check_identity(host, addresses[host.inventory_name]) + host_checks.check_system(host)
        if memory:
            faults += host_checks.check_against_controller(host, memory, release)
        if "gpu_nodes" in host.groups:
            faults += expectations.check_gpu_node(host, peers, recorded.get(identity.node_name(host)))
            oddities += expectations.differences(host, peers)
    return faults, oddities


def _minors(host: Host) -> dict[str, list[int]]:
    return node_lines.minors_by_type(host.machine) if "gpu_nodes" in host.groups else {}


def _record(host: Host, address: str) -> Node:
    minors, settings = _minors(host), host.settings
    reserved = (settings["slurm_reserved_cores"], settings["slurm_reserved_memory_mib"])
    return Node(
        format=RECORD_FORMAT,
        name=identity.node_name(host),
        inventory_name=host.inventory_name,
        address=address,
        groups=sorted(host.groups),
        machine=host.machine,
        definition=node_lines.definition(host.machine, minors, *reserved, settings["slurm_node"])
        if host.runs_jobs
        else {},
        gres=node_lines.gres_lines(minors),
    )


def _check_reservations(node: Node) -> list[Finding]:
    memory = syntax.get(node["definition"], "RealMemory")
    if node["definition"] and (node_lines.usable_cpus(node) < 1 or memory.startswith(("0", "-"))):
        fix = "Lower slurm_reserved_cores or slurm_reserved_memory_mib."
        return [Finding(node["inventory_name"], "Its reservations leave nothing for jobs", fix)]
    return []


def _causes_by_host(faults: list[Finding]) -> dict[str, str]:
    causes: dict[str, list[str]] = {}
    for fault in faults:
        causes.setdefault(fault.host, []).append(fault.cause.rstrip("."))
    return {host: ". ".join(parts) for host, parts in causes.items()}


def _drains(inputs: Inputs, faults: list[Finding], stored: dict[str, Node]) -> dict[str, str]:
    """A silent host is left to Slurm, which notices by itself; it may be only SSH that is down."""
    causes = _causes_by_host([fault for fault in faults if fault.host not in inputs.silent])
    return {name: causes[node["inventory_name"]] for name, node in stored.items() if node["inventory_name"] in causes}


def _kinds(hosts: list[Host]) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for host in hosts:
        machine = host.machine
        parts = [f"{machine['os']} {machine['os_version']}", f"{machine['cpu']['threads']} CPUs"]
        parts += [f"{count} x {kind}" for kind, count in Counter(map(gpu_type, machine["gpus"])).items()]
        if adapters := expectations.infiniband_count(machine):
            parts.append(f"{adapters} x InfiniBand")
        kinds.setdefault(", ".join(parts), []).append(host.inventory_name)
    return kinds


def _host_plan(host: Host, inputs: Inputs) -> dict[str, Any]:
    settings, status = host.settings, host.status
    is_controller = host.inventory_name == inputs.controller
    is_login = "slurm_login" in host.groups or (
        "slurm_controller" in host.groups and not (is_controller and inputs.groups.get("slurm_login"))
    )
    # slurmd and slurmctld already give a host its configuration; sackd would fight them for it.
    runs = {
        "controller": is_controller,
        "compute": host.runs_jobs,
        "login": is_login and not (is_controller or host.runs_jobs),
    }
    duties = [duty for duty, wanted in runs.items() if wanted]
    schedmd = (
        status["slurm_is_schedmd"]
        if status["slurm_version"]
        else (settings["slurm_repository"] or {}).get("names") == "schedmd"
    )
    time_daemon = "chrony" if settings["base_time_servers"] else status["time_daemon"] or "chrony"
    # Whoever may use sudo passes anyway. Another way of becoming root needs its user named.
    operator = [host.remote_user] if host.remote_user and not status["sudo_user"] else []
    name = identity.node_name(host)
    return {
        "name": name,
        "hostname": status["hostname"] if status["hostname"].partition(".")[0] == name else name,
        "duties": duties,
        "script_kinds": [
            *["login"] * is_login,
            *["compute", "prolog", "epilog"] * host.runs_jobs,
            *["controller_prolog", "controller_epilog"] * is_controller,
        ],
        "slurm_packages": versions.packages(duties, schedmd, host.machine["os"]),
        "gpu_devices": [f"/dev/nvidia{minor}" for minors in _minors(host).values() for minor in minors],
        "restrict_ssh": settings["slurm_restrict_ssh"] and not (is_login or is_controller),
        "ssh_admins": sorted({"root", *operator, *settings["slurm_ssh_admins"]}),
        "database_cache_mib": min(4096, 2 ** (host.machine["memory_mib"] // 8).bit_length() // 2),
        "time_daemon": time_daemon if settings["base_time_enabled"] else None,
    }


def _cluster_settings(inputs: Inputs, known: dict[str, Node]) -> config.ClusterSettings:
    settings = inputs.settings
    controller = next(node for node in known.values() if node["inventory_name"] == inputs.controller)
    partitions = settings["slurm_partitions"] or config.DEFAULT_PARTITIONS
    groups_by_host: dict[str, list[str]] = {host: [] for host in inputs.groups.get("all", [])}
    for group in sorted({group for partition in partitions for group in partition["groups"]}):
        for host in inputs.groups.get(group, []):
            groups_by_host.setdefault(host, []).append(group)
    return config.ClusterSettings(
        cluster_name=values.cluster_name(settings),
        controller_name=controller["name"],
        controller_address=controller["address"],
        conf=settings["slurm_conf"],
        cgroup_conf=settings["slurm_cgroup_conf"],
        partitions=settings["slurm_partitions"],
        groups_by_host=groups_by_host,
        enforce_accounts=bool(settings["slurm_accounts"] or settings["slurm_qos"]),
        config_overrides=settings["slurm_config_overrides"],
        controller_prolog=bool(settings["scripts_controller_prolog"]),
        controller_epilog=bool(settings["scripts_controller_epilog"]),
    )
