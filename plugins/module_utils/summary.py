"""The lines that end a run."""

from __future__ import annotations

from typing import Any

from .errors import some_of


def preflight_lines(plan: dict[str, Any]) -> list[str]:
    return [
        *(f"Ready: {some_of(hosts)} ({kind})" for kind, hosts in plan["kinds"].items()),
        *(f"Skipped: {line}" for line in plan["skipped_lines"]),
        *(f"Warning: {line}" for line in plan["notices"]),
    ]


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
