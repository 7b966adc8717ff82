"""The example training job, on the hosts where users work."""

from __future__ import annotations

from typing import TypedDict

from ..planning.component import Component
from ..planning.context import HostContext


class Plan(TypedDict):
    directory: str


def plan_host(context: HostContext) -> Plan | None:
    host, inputs = context.host, context.inputs
    has_users = host.runs_jobs or inputs.is_login(host) or host.inventory_name in inputs.control_plane
    return Plan(directory="/usr/local/share/railyard/example") if has_users else None


COMPONENT = Component(plan_host=plan_host)
