"""Turns what was discovered, stored and declared into every decision of a run. It touches no host."""

from __future__ import annotations

from ..module_utils.errors import Finding, Refusal, describe
from ..module_utils.records import Node
from . import installs, released_view, report, values
from .components import topology, weka, workspace
from .plan_types import Plan, Refused
from .planning import (
    cluster_checks,
    expectations,
    fabric,
    gpu_stack,
    host_checks,
    identity,
    job_access,
    lockout,
    mounts,
    node_network,
    node_record,
    spelling,
    stored_state,
    users,
)
from .planning.context import ClusterContext, HostContext, causes_by_host
from .planning.inputs import Host, Inputs
from .planning.kubernetes import membership, record
from .registry import COMPONENTS

Addresses = dict[str, str | None]


def make_plan(inputs: Inputs) -> Plan | Refused:
    """Plans a cluster. A problem stops the run, and a fault of one host only leaves that host out."""
    inputs = membership.with_hosts_as_they_are(inputs)
    stored = inputs.stored_nodes
    addresses = {
        host.inventory_name: identity.cluster_address(host, stored.get(identity.node_name(host)))
        for host in inputs.hosts
    }
    problems, warnings = _check_variables(inputs)
    user_problems, faults, user_warnings = _check_users(inputs)
    problems += user_problems + identity.check_duplicates(inputs.hosts, addresses)
    host_faults, oddities = _check_hosts(inputs, addresses)
    faults = host_faults + faults
    faulty = {fault.host for fault in faults}

    sound = [host for host in inputs.hosts if host.inventory_name not in faulty]
    contexts, refusals = _plan_hosts(inputs, sound, addresses)
    # If every GPU node is refused, the variables are wrong, so stop the run.
    if not any(context.host.is_gpu_node for context in contexts.values()):
        problems += refusals
    records, fabric_warnings = _records(inputs, contexts)
    cluster = ClusterContext(inputs, contexts, records, stored | records)
    problems += _check_together(cluster, faulty)

    fix = "Check that it is on, and its SSH, sudo and Python."
    cluster.faults = faults + [Finding(host, reason, fix) for host, reason in inputs.unreachable.items()]
    warnings += user_warnings + [warning for context in contexts.values() for warning in context.warnings]
    warnings += fabric_warnings + [oddity for oddity in oddities if oddity.host not in faulty]
    skipped = cluster.faults + refusals
    # Until Kubernetes has a control plane, no host can join it.
    needed = {inputs.controller, *([] if membership.api_versions(inputs) else inputs.control_plane)}
    if problems or inputs.stored is None or any(finding.host in needed for finding in skipped):
        return Refused(problems=describe(problems + skipped), notices=describe(warnings))

    cluster_plans = {role: cluster.ask(c.plan_cluster) for role, c in COMPONENTS.items() if c.plan_cluster}
    plan = Plan(
        problems=[],
        notices=describe(warnings + cluster.warnings),
        alone=False,
        provisional=any(node_network.awaits_drivers(context.host) for context in contexts.values()),
        skipped_hosts=causes_by_host(skipped),
        skipped_lines=describe(skipped),
        refusals={},
        kinds=report.kinds(contexts),
        stacks=report.gpu_stacks(contexts),
        fetches=report.fetches(contexts.values()),
        host_plans={name: _host_plans(context) for name, context in contexts.items()},
        cluster_plans=cluster_plans,
    )
    return released_view.added_to(plan, cluster)


def _check_variables(inputs: Inputs) -> tuple[list[Finding], list[Finding]]:
    """Returns the problems and the warnings."""
    problems, warnings = spelling.check_groups(inputs.groups)
    problems += inputs.problems + values.check_cluster_values(inputs)
    return problems, warnings + inputs.warnings + cluster_checks.setting_warnings(inputs)


def _check_users(inputs: Inputs) -> tuple[list[Finding], list[Finding], list[Finding]]:
    """Returns the problems, the faults of single hosts and the warnings."""
    accounts, groups, problems = users.plan_users(inputs.settings, inputs.stored)
    access = job_access.plan_access(inputs, accounts)
    problems += access.problems
    if inputs.settings["users_enabled"]:
        problems += [problem for host in inputs.hosts for problem in lockout.check(host, accounts, groups)]
    faults = [fault for host in inputs.hosts for fault in users.check_host(host, accounts, groups)]
    return problems, faults, users.forgotten_users(inputs.settings, inputs.stored) + access.warnings


def _check_hosts(inputs: Inputs, addresses: Addresses) -> tuple[list[Finding], list[Finding]]:
    """Returns the faults, and the oddities that are only warned of."""
    gpu_hosts = {identity.node_name(host): host for host in inputs.hosts if host.is_gpu_node}
    recorded = {
        name: node["machine"]
        for name, node in inputs.stored_nodes.items()
        if node["gres"] or (membership.is_worker(node) and "gpu_nodes" in node["groups"])
    }
    peers = expectations.Peers((recorded | {name: host.machine for name, host in gpu_hosts.items()}).values())
    release = host_checks.controller_release(inputs)
    faults = identity.check_against_records(inputs.hosts, addresses, inputs.stored_nodes)
    oddities = []
    for host in inputs.hosts:
        faults += identity.check_identity(host, addresses[host.inventory_name])
        faults += host_checks.check_system(host, needs_slurm=inputs.slurm_controller is not None)
        faults += mounts.check_answers(host)
        if inputs.stored:
            faults += host_checks.check_against_controller(host, inputs.stored, release)
        if inputs.stored and "adopt" not in inputs.roles:
            faults += host_checks.check_foreign_slurm(host)
        if host.is_gpu_node:
            needs_driver = inputs.drivers_are_final or not gpu_stack.awaits_driver(host)
            faults += expectations.check_gpu_node(host, peers, recorded.get(identity.node_name(host)), needs_driver)
            faults += gpu_stack.check_fabric_manager(host)
            oddities += expectations.differences(host, peers)
    return faults, oddities


def _plan_hosts(
    inputs: Inputs, hosts: list[Host], addresses: Addresses
) -> tuple[dict[str, HostContext], list[Finding]]:
    """Asks every component about each host. Returns the hosts that none refused, and the refusals."""
    known = {node["inventory_name"]: node["address"] for node in inputs.stored_nodes.values()}
    known |= {host.inventory_name: str(addresses[host.inventory_name]) for host in hosts}
    contexts, refusals = {}, []
    for host in hosts:
        context = HostContext(host, known[host.inventory_name], inputs, known)
        try:
            _host_plans(context)
            weka.slurm_keys(host)
            installs.check(context, COMPONENTS)
        except Refusal as error:
            refusals.append(error.about(host.inventory_name))
        else:
            contexts[host.inventory_name] = context
    return contexts, refusals


def _host_plans(context: HostContext) -> dict[str, object]:
    return {role: context.ask(c.plan_host) for role, c in COMPONENTS.items() if c.plan_host}


def _records(inputs: Inputs, contexts: dict[str, HostContext]) -> tuple[dict[str, Node], list[Finding]]:
    stored = inputs.stored_nodes
    switches, warnings = fabric.locate(inputs, [context.host for context in contexts.values()], stored)
    records = {}
    for context in contexts.values():
        host, name = context.host, context.name
        records[name] = node_record.record(
            host, context.address, switches[name], stored.get(name), weka.slurm_keys(host)
        )
        if key := workspace.trusted_key(context):
            records[name]["ssh_host_key"] = key
        if modules := context.ask(workspace.modules):
            records[name]["modules"] = modules
        if context.ask(membership.is_member):
            records[name]["kubernetes"] = record.of(context, records[name])
    return records, warnings


def _check_together(cluster: ClusterContext, faulty: set[str]) -> list[Finding]:
    """The problems that show only once every host has its plan."""
    inputs = cluster.inputs
    problems = [problem for node in cluster.records.values() for problem in node_record.check_reservations(node)]
    addresses = {node["inventory_name"]: node["address"] for node in cluster.all_records.values()}
    problems += topology.check_ipoib([context.host for context in cluster.hosts.values()], addresses)
    shared = {name: context.ask(mounts.decide).shared_writable for name, context in cluster.hosts.items()}
    problems += cluster_checks.check_standbys(inputs, shared)
    if inputs.stored:
        problems += stored_state.check(inputs, inputs.stored)
        problems += cluster_checks.check_mass_drain(faulty, inputs.stored)
    return problems
