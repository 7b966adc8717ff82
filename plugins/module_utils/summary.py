"""The lines that end a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .errors import some_of

IDLE_RESULTS = ("rdma_installed", "nvidia_configured", "topology_addressed")


def preflight_lines(plan: dict[str, Any]) -> list[str]:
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


def pending_on_hosts(variables_by_host: Mapping[str, Mapping[str, Any]], hosts: list[str]) -> list[str]:
    """From the results that the roles register for steps which need an idle node."""
    waiting: dict[str, list[str]] = {}
    for host in hosts:
        variables = variables_by_host[host]
        if changes := [change for name in IDLE_RESULTS for change in variables.get(name, {}).get("pending", [])]:
            waiting.setdefault(some_of(changes, 4), []).append(host)
    return [f"{some_of(names)}, until no job runs there: {changes}" for changes, names in waiting.items()]


def site_lines(
    plan: dict[str, Any], failed: list[str], cluster: dict[str, Any], job: dict[str, Any], pending: list[str]
) -> list[str]:
    name = plan["slurm"]["cluster_name"]
    if cluster.get("running"):
        counts = f"{cluster['nodes_in_service']} of {cluster['nodes']} nodes and {cluster['gpus_in_service']} GPUs"
        lines = [f"Cluster {name}: {counts} take jobs."]
    else:
        lines = [f"Cluster {name}: slurmctld is not running."]
    reason = job.get("reason") or "not needed"
    lines.append(
        f"Test job: {job.get('verdict', 'not run')}" + (f" {reason}." if reason.startswith("on ") else f" ({reason}).")
    )
    lines += [f"Skipped: {line}" for line in plan["skipped_lines"]]
    if failed:
        lines.append(f"Failed: {some_of(failed)}. The errors are above.")
    by_reason: dict[str, list[str]] = {}
    for node, reason in cluster.get("out_of_service", {}).items():
        by_reason.setdefault(reason, []).append(node)
    lines += [f"Out of service: {some_of(nodes)}: {reason}" for reason, nodes in by_reason.items()]
    lines += [f"Pending: {change}. Run site.yml again then." for change in pending]
    return lines + [f"Warning: {line}" for line in plan["notices"]]
