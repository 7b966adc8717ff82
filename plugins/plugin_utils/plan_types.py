"""What the planner returns, and preflight registers as preflight_plan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from ..module_utils.scheduler.drains import Scope


class Refused(TypedDict):
    """The run stops before it changes anything."""

    problems: list[str]
    notices: list[str]


class GpuStackTable(TypedDict):
    hosts: list[str]
    # Each a part, what was chosen for it, and its packages.
    rows: list[list[str]]


class Plan(Refused):
    # The hosts are in no cluster.
    alone: bool
    # A host has yet to load its drivers, so the plan is made again after that.
    provisional: bool
    # Why each host that is left out is left out, and the same as lines for the operator.
    skipped_hosts: dict[str, str]
    skipped_lines: list[str]
    # Outside a cluster: for each host, why some roles cannot be applied to it.
    refusals: dict[str, dict[str, str]]
    # The hosts of each kind of hardware.
    kinds: dict[str, list[str]]
    stacks: list[GpuStackTable]
    fetches: list[str]
    # By host and role, and by role. Each has the type Plan or ClusterPlan of components/ROLE.py.
    host_plans: dict[str, Mapping[str, object]]
    cluster_plans: Mapping[str, object]
    # The action adds these: the lines that preflight prints, and the drains that this run may lift.
    report: NotRequired[list[str]]
    scope: NotRequired[Scope]
