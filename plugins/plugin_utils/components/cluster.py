"""The operator's own roles, which site.yml applies between Railyard's."""

from __future__ import annotations

from typing import TypedDict

from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.shapes import Shape

ROLE = Shape(r"[\w./~-]+", "Give each role's name or path alone, as one item.")


class Plan(TypedDict):
    first: list[str]
    before_users: list[str]
    before_slurm: list[str]
    last: list[str]


def plan_host(context: HostContext) -> Plan:
    settings = context.host.settings
    return Plan(
        first=settings["railyard_roles_first"],
        before_users=settings["railyard_roles_before_users"],
        before_slurm=settings["railyard_roles_before_slurm"],
        last=settings["railyard_roles_last"],
    )


COMPONENT = Component(plan_host=plan_host, shapes={f"railyard_roles_{point}": ROLE for point in Plan.__annotations__})
