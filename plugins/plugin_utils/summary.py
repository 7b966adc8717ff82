"""The lines that end a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.errors import Finding, describe, some_of
from .plan_types import Plan
from .registry import COMPONENTS

IDLE_RESULTS = [name for component in COMPONENTS.values() for name in component.idle_results]
OPTIONAL_RESULTS = {name: why for component in COMPONENTS.values() for name, why in component.optional_results.items()}


def preflight_lines(plan: Plan) -> list[str]:
    return [
        *(f"Ready: {some_of(hosts)} ({kind})" for kind, hosts in plan["kinds"].items()),
        *(line for stack in plan["stacks"] for line in _stack_lines(stack["hosts"], stack["rows"])),
        *(f"Skipped: {line}" for line in plan["skipped_lines"]),
        *(f"Warning: {line}" for line in plan["notices"]),
    ]


def _stack_lines(hosts: list[str], rows: list[list[str]]) -> list[str]:
    width = max(len(chosen) for _, chosen, _ in rows)
    table = (f"{part:<6} | {chosen:<{width}} | {packages}".rstrip(" |") for part, chosen, packages in rows)
    return [f"GPU stack of {some_of(hosts)}", *table]


def left_undone(variables_by_host: Mapping[str, Mapping[str, Any]], hosts: list[str]) -> list[str]:
    """The changes that wait for an idle node, and the optional steps that were given up."""
    waiting: dict[str, list[str]] = {}
    given_up = []
    for host in hosts:
        variables = variables_by_host[host]
        if changes := [change for name in IDLE_RESULTS for change in variables.get(name, {}).get("pending", [])]:
            waiting.setdefault(some_of(changes, 4), []).append(host)
        for name, (cause, fix) in OPTIONAL_RESULTS.items():
            result = variables.get(name, {})
            ignored_error = result.get("msg") if result.get("failed") or result.get("unreachable") else None
            if reason := result.get("gave_up") or ignored_error:
                given_up.append(Finding(host, f"{cause}, because {reason}", fix))
    pending = [_pending(f"{some_of(names)}, until no job runs there: {changes}") for changes, names in waiting.items()]
    return pending + [f"Warning: {line}" for line in describe(given_up)]


def needing_an_idle_node(variables: Mapping[str, Any]) -> list[str]:
    """The changes on one host that a run in check mode has found, and that need an idle node."""
    results = [variables.get(name, {}) for name in IDLE_RESULTS]
    return [change for result in results for change in [*result.get("pending", []), *result.get("changes", [])]]


def _pending(change: str) -> str:
    return f"Pending: {change}. Run site.yml again then, or the playbook upgrade."


def site_lines(
    plan: dict[str, Any],
    failed: list[str],
    cluster: dict[str, Any],
    job: dict[str, Any],
    pending: list[str],
    undone: Sequence[str] = (),
) -> list[str]:
    name = plan["slurm"]["cluster_name"]
    if cluster.get("running"):
        counts = f"{cluster['nodes_in_service']} of {cluster['nodes']} nodes and {cluster['gpus_in_service']} GPUs"
        lines = [f"Cluster {name}: {counts} take jobs."]
    elif not plan["cluster_plans"]["slurm"]["is_wanted"]:
        lines = [f"Cluster {name}: Kubernetes is not set up yet."]
    else:
        lines = [f"Cluster {name}: slurmctld is not running. Run site.yml with the tag slurm, which starts it."]
    reason = job.get("reason") or "not needed"
    lines.append(
        f"Test job: {job.get('verdict', 'not run')}" + (f" {reason}." if reason.startswith("on ") else f" ({reason}).")
    )
    if cluster.get("silence"):
        lines.append(f"Left out: {cluster['silence']}")
    lines += [f"Skipped: {line}" for line in plan["skipped_lines"]]
    if failed:
        lines.append(f"Failed: {some_of(failed)}. The errors are above.")
    by_reason: dict[str, list[str]] = {}
    for node, reason in cluster.get("out_of_service", {}).items():
        by_reason.setdefault(reason, []).append(node)
    lines += [f"Out of service: {some_of(nodes)}: {reason}" for reason, nodes in by_reason.items()]
    lines += [*map(_pending, pending), *undone]
    return lines + [f"Warning: {line}" for line in plan["notices"]]
