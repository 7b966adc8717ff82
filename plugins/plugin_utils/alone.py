"""Plans for hosts that are in no cluster: in somebody's own playbook, or on the way to becoming an image."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..module_utils.errors import Finding, Refusal, describe
from ..module_utils.hardware.catalog import NVIDIA
from ..module_utils.records import COMPUTE_GROUPS, GROUPS, controller_group
from . import installs, report, values
from .components import image
from .plan_types import Plan, Refused
from .planning import host_checks, identity, mounts, node_network
from .planning.component import Component
from .planning.context import ClusterContext, HostContext
from .planning.inputs import Host, Inputs
from .registry import COMPONENTS

NEEDS_A_CLUSTER = (
    "It is in no cluster, which the role {} needs. Put it in one of Railyard's groups, beside a controller."
)
GPU_ROLES = ("nvidia", "cuda", "nccl")


def applies(groups: Mapping[str, list[str]], play_hosts: Collection[str], roles: Collection[str]) -> bool:
    """Whether this play is to be planned here, and not as a cluster."""
    if "image" in roles:
        return True
    wanted = set(roles) - {"preflight"}
    if not wanted or not all(role in COMPONENTS and COMPONENTS[role].works_alone for role in wanted):
        return False
    members = {name for group in GROUPS for name in groups.get(group, [])}
    return not groups.get(controller_group(groups)) or members.isdisjoint(play_hosts)


def as_compute_host(host: Host, inputs: Inputs) -> Host:
    """With no groups to go by, its hardware says what it is."""
    if inputs.for_image:
        host = image.with_planned_hardware(host)
    gpus = [gpu for gpu in host.machine["gpus"] if gpu["vendor"] == NVIDIA]
    gpu_group, cpu_group = COMPUTE_GROUPS
    return replace(host, groups=[gpu_group if gpus else cpu_group], machine={**host.machine, "gpus": gpus})


def components_in_use(inputs: Inputs) -> dict[str, Component]:
    """An image has the packages of every component."""
    return {role: component for role, component in COMPONENTS.items() if inputs.for_image or role in inputs.roles}


def make_plan(inputs: Inputs) -> Plan | Refused:
    """Every component that works alone is planned, since a later task may include its role."""
    problems = inputs.problems + values.check_cluster_values(inputs)
    if problems:
        return Refused(problems=describe(problems), notices=describe(inputs.warnings))
    inputs = replace(inputs, groups={}, alone=True)
    fix = "Check that it is on, and its SSH, sudo and Python."
    refusals = {name: {"preflight": f"{reason.rstrip('.')}. {fix}"} for name, reason in inputs.unreachable.items()}
    contexts, host_plans = {}, {}
    for found in inputs.hosts:
        name = found.inventory_name
        try:
            contexts[name] = _plan_roles_in_use(found, inputs)
        except Refusal as error:
            refusals[name] = {"preflight": str(error)}
        else:
            host_plans[name], refusals[name] = _plan_every_role(contexts[name])
    cluster = ClusterContext(inputs, contexts, {}, {})
    warnings = inputs.warnings + [warning for context in contexts.values() for warning in context.warnings]
    with_driver = contexts if inputs.for_image or "nvidia" in inputs.roles else {}
    return Plan(
        problems=[],
        notices=describe(warnings),
        alone=True,
        provisional=any(node_network.awaits_drivers(context.host) for context in contexts.values()),
        skipped_hosts={},
        skipped_lines=[],
        refusals=refusals,
        kinds=report.kinds(contexts),
        stacks=report.gpu_stacks({name: _fresh(context) for name, context in with_driver.items()}),
        fetches=report.fetches(contexts.values()),
        host_plans=host_plans,
        cluster_plans={
            role: cluster.ask(component.plan_cluster)
            for role, component in COMPONENTS.items()
            if component.plan_cluster and component.works_alone
        },
    )


def refused_hosts(plan: Plan, roles: Collection[str], hosts: Collection[str]) -> list[str]:
    """A line for each of these hosts to which one of these roles cannot be applied."""
    refusals = ((host, plan["refusals"].get(host, {})) for host in hosts)
    return [f"{host}: {why}" for host, own in refusals for role, why in own.items() if role in roles]


def _plan_roles_in_use(found: Host, inputs: Inputs) -> HostContext:
    """The context then has the warnings of these roles and of no others. Raises Refusal."""
    host = as_compute_host(found, inputs)
    address = identity.cluster_address(host, None)
    faults = host_checks.check_system(host, needs_slurm=inputs.for_image) + mounts.check_answers(host)
    if address is None:
        faults.append(Finding("", "It has no IPv4 address", "Give it one, or correct railyard_network."))
    # Planned by itself, a cluster's node would lose what only the cluster's variables declare, such as its mounts.
    if host.status["cluster_id"]:
        fix = "Use that cluster's inventory, or take it out with the playbook remove_nodes."
        faults.append(Finding("", "It belongs to a Railyard cluster", fix))
    if faults:
        raise Refusal(" ".join(f"{fault.cause}. {fault.fix}" for fault in faults))
    context = HostContext(host, str(address), inputs)
    in_use = components_in_use(inputs)
    for role, component in in_use.items():
        if component.plan_host and (component.works_alone or role in inputs.roles):
            context.ask(component.plan_host)
    installs.check(context, in_use)
    if not host.is_gpu_node and (idle := [role for role in GPU_ROLES if role in inputs.roles]):
        context.warn(f"It has no NVIDIA GPU, so {' and '.join(idle)} will do nothing", "Look at `lspci -d 10de:`.")
    return context


def _plan_every_role(used: HostContext) -> tuple[Mapping[str, object], dict[str, str]]:
    """Returns the plans, and why the other roles cannot be applied."""
    context, refusals = _fresh(used), {}
    plans: dict[str, object] = {}
    for role, component in COMPONENTS.items():
        if not (component.works_alone or context.inputs.for_image):
            refusals[role] = NEEDS_A_CLUSTER.format(role)
        elif component.plan_host:
            try:
                plans[role] = context.ask(component.plan_host)
            except Refusal as error:
                refusals[role] = str(error)
    if context.inputs.for_image:
        plans["image"] = image.plan_for(context, installs.of_components(context, COMPONENTS))
    return plans, refusals


def _fresh(context: HostContext) -> HostContext:
    """One whose warnings nobody reads."""
    return HostContext(context.host, context.address, context.inputs)
