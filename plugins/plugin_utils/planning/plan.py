"""Turns what was discovered, remembered and declared into every decision of a run. It touches no host."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ...module_utils.errors import Finding, Refusal, describe
from ...module_utils.hardware.catalog import gpu_model
from ...module_utils.records import Node
from ...module_utils.slurm import config, syntax, versions
from . import (
    backups,
    cluster_checks,
    containers,
    displaced_keys,
    expectations,
    fabric,
    fetches,
    gpu_stack,
    host_checks,
    host_plan,
    identity,
    job_access,
    lockout,
    monitoring,
    node_network,
    software,
    spelling,
    storage,
    stored_state,
    users,
    values,
)
from .inputs import Host, Inputs


def make_plan(inputs: Inputs) -> dict[str, Any]:
    """`problems` stop the run; when there are none, `skipped_hosts` names the hosts that it leaves out."""
    memory = inputs.memory
    stored = memory.nodes if memory else {}
    problems, warnings = spelling.check_groups(inputs.groups)
    problems += inputs.problems + values.check_cluster_values(inputs.settings, inputs.groups)
    warnings += inputs.warnings + cluster_checks.setting_warnings(inputs)
    warnings += users.forgotten_users(inputs.settings, memory)
    problems += backups.check(inputs.settings)
    accounts, groups, user_problems = users.plan_users(inputs.settings, memory)
    addresses = {
        host.inventory_name: identity.cluster_address(host, stored.get(identity.node_name(host)))
        for host in inputs.hosts
    }
    access = job_access.plan_access(inputs, accounts)
    problems += user_problems + access.problems
    if inputs.settings["users_enabled"]:
        problems += [problem for host in inputs.hosts for problem in lockout.check(host, accounts, groups)]
    warnings += access.warnings
    problems += identity.check_duplicates(inputs.hosts, addresses)

    faults, oddities = _check_hosts(inputs, addresses)
    faults += [fault for host in inputs.hosts for fault in users.check_host(host, accounts, groups)]
    faulty = {fault.host for fault in faults}
    sound = [host for host in inputs.hosts if host.inventory_name not in faulty]
    software_plans, refusals, software_warnings = _plan_software(inputs, sound, addresses)
    ready = [host for host in sound if host.inventory_name in software_plans]
    # What no GPU node can have is a fault of the variables.
    if not any(plan["gpu"] for plan in software_plans.values()):
        problems += refusals
    switches, fabric_warnings = fabric.locate(inputs, ready, stored)
    warnings += software_warnings + fabric_warnings
    nodes = {
        name: host_plan.record(
            host, str(addresses[key]), switches[name], stored.get(name), software_plans[key]["storage"]["slurm_keys"]
        )
        for host in ready
        for key, name in [(host.inventory_name, identity.node_name(host))]
    }
    known = stored | nodes
    problems += [problem for node in nodes.values() for problem in host_plan.check_reservations(node)]
    problems += node_network.check_ipoib(ready, {node["inventory_name"]: node["address"] for node in known.values()})
    shared = {name: plan["storage"]["shared_writable"] for name, plan in software_plans.items()}
    problems += cluster_checks.check_standbys(inputs, shared)
    if memory:
        problems += stored_state.check_memory(inputs, memory) + cluster_checks.check_mass_drain(faulty, memory)
    faults += [
        Finding(host, reason, "Check that it is on, and its SSH, sudo and Python.")
        for host, reason in inputs.silent.items()
    ]
    warnings += [oddity for oddity in oddities if oddity.host not in faulty]
    skipped = faults + refusals
    if problems or memory is None or any(finding.host == inputs.controller for finding in skipped):
        return {"problems": describe(problems + skipped), "notices": describe(warnings)}

    settings = _cluster_settings(inputs, known, access.filtered)
    monitoring_off, monitoring_warnings = monitoring.plan_off(inputs, known, software_plans)
    warnings += monitoring_warnings + displaced_keys.check_cluster(inputs, known, settings)
    for host in ready:
        storage_keys = software_plans[host.inventory_name]["storage"]["slurm_keys"]
        warnings += displaced_keys.check_node(host, nodes[identity.node_name(host)], storage_keys, settings["conf"])
    return {
        "problems": [],
        "notices": describe(warnings),
        "skipped_hosts": _causes_by_host(skipped),
        "skipped_lines": describe(skipped),
        # A refused change leaves a node as it was, which is no reason to drain it.
        "drain": _drains(inputs, faults, stored),
        "silent_nodes": [name for name, node in stored.items() if node["inventory_name"] in inputs.silent],
        "kinds": _kinds(ready),
        "stacks": _stack_tables(software_plans),
        "hosts": {
            host.inventory_name: host_plan.plan_host(host, nodes[identity.node_name(host)], inputs)
            | software_plans[host.inventory_name]
            for host in ready
        },
        "provisional": any(map(software.awaits_drivers, ready)),
        "scanners": fabric.scanners(inputs, ready),
        "must_scan": inputs.settings["slurm_topology"] == "infiniband",
        "nvlink_domains": _nvlink_domains(known),
        "nfs_server": inputs.nfs_server,
        "export_files": storage.export_files(inputs, {name: node["address"] for name, node in nodes.items()}),
        "monitoring": monitoring.plan_cluster(inputs, known, software_plans),
        "monitoring_off": monitoring_off,
        "images": inputs.settings["enroot_images"],
        "importers": containers.importers(inputs, ready),
        "nodes": list(nodes.values()),
        "hosts_table": config.hosts_table(known),
        "manage_users": inputs.settings["users_enabled"],
        "users": accounts,
        "groups": groups,
        "slurm": settings,
        "slurm_ids": host_checks.slurm_ids(memory),
        "conf_server": config.conf_server(settings),
        "state_directory": config.state_directory(settings["conf"]),
        "standbys": [node["inventory_name"] for node in _standbys(inputs, known)],
        "restoring": memory.restoring,
        "backup": backups.plan(inputs.settings),
        "fetches": fetches.listed(ready, software_plans, inputs),
        "accounting_port": syntax.get(settings["conf"], "AccountingStoragePort") or "6819",
        "qos": inputs.settings["slurm_qos"],
        "accounts": access.accounts,
        "locked_users": access.locked,
        "locks_change": access.filter_changes,
    }


def _check_hosts(inputs: Inputs, addresses: dict[str, str | None]) -> tuple[list[Finding], list[Finding]]:
    memory = inputs.memory
    stored = memory.nodes if memory else {}
    gpu_hosts = {identity.node_name(host): host for host in inputs.hosts if "gpu_nodes" in host.groups}
    recorded = {name: node["machine"] for name, node in stored.items() if node["gres"]}
    peers = expectations.Peers((recorded | {name: host.machine for name, host in gpu_hosts.items()}).values())
    release = _controller_release(inputs)
    faults = identity.check_against_records(inputs.hosts, addresses, stored)
    oddities = []
    for host in inputs.hosts:
        faults += identity.check_identity(host, addresses[host.inventory_name]) + host_checks.check_system(host)
        faults += storage.check_answers(host)
        if memory:
            faults += host_checks.check_against_controller(host, memory, release)
        if "gpu_nodes" in host.groups:
            needs_driver = inputs.drivers_are_final or not gpu_stack.awaits_driver(host)
            faults += expectations.check_gpu_node(host, peers, recorded.get(identity.node_name(host)), needs_driver)
            faults += gpu_stack.check_fabric_manager(host)
            oddities += expectations.differences(host, peers)
    return faults, oddities


def _controller_release(inputs: Inputs) -> versions.Release | None:
    release = next((host_checks.slurm_release(h) for h in inputs.hosts if h.inventory_name == inputs.controller), None)
    if inputs.memory and not release:
        return versions.release_of(inputs.memory.status["slurm_version"] or "")
    return release


def _plan_software(
    inputs: Inputs, hosts: list[Host], addresses: dict[str, str | None]
) -> tuple[dict[str, dict[str, Any]], list[Finding], list[Finding]]:
    """Returns the plans, the refusals and the warnings."""
    plans, refusals, warnings = {}, [], []
    stored = inputs.memory.nodes.values() if inputs.memory else []
    known = {node["inventory_name"]: node["address"] for node in stored}
    nfs_address = (known | {host.inventory_name: addresses[host.inventory_name] for host in hosts}).get(
        inputs.nfs_server or ""
    )
    for host in hosts:
        name = host.inventory_name
        try:
            plans[name], own_warnings = software.plan_software(host, str(addresses[name]), inputs, nfs_address)
        except Refusal as error:
            refusals.append(error.about(name))
        else:
            warnings += own_warnings
    return plans, refusals, warnings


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
        types = Counter(gpu_model(gpu, host.settings["nvidia_gpu_models"]).type for gpu in machine["gpus"])
        parts += [f"{count} x {kind}" for kind, count in types.items()]
        if adapters := expectations.infiniband_count(machine):
            parts.append(f"{adapters} x InfiniBand")
        kinds.setdefault(", ".join(parts), []).append(host.inventory_name)
    return kinds


def _stack_tables(software_plans: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {}
    for name, plan in software_plans.items():
        if plan["gpu"]:
            rows = plan["gpu"].pop("table")
            tables.setdefault(repr(rows), {"rows": rows, "hosts": []})["hosts"].append(name)
    return list(tables.values())


def _nvlink_domains(known: dict[str, Node]) -> dict[str, list[str]]:
    domains: dict[str, list[str]] = {}
    for _, node in sorted(known.items()):
        if node["nvlink_domain"]:
            domains.setdefault(node["nvlink_domain"], []).append(node["address"])
    return domains


def _standbys(inputs: Inputs, known: dict[str, Node]) -> list[Node]:
    return [node for host in inputs.standbys for node in known.values() if node["inventory_name"] == host]


def _cluster_settings(inputs: Inputs, known: dict[str, Node], locked_users: dict[str, int]) -> config.ClusterSettings:
    settings, release = inputs.settings, _controller_release(inputs)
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
    )
