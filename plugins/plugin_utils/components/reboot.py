"""Rebooting a host that has no jobs."""

from __future__ import annotations

from typing import TypedDict

from ..planning.component import Component
from ..planning.context import HostContext


class Plan(TypedDict):
    node_name: str


def plan_host(context: HostContext) -> Plan:
    return Plan(node_name=context.name)


COMPONENT = Component(plan_host=plan_host, works_alone=True)
