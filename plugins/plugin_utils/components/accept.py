"""The acceptance test's tools, and its schedule on the first controller."""

from __future__ import annotations

from typing import TypedDict

from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.shapes import PATH, Shape


class Plan(TypedDict):
    packages: list[str]
    # A systemd calendar event. None on a host that runs no scheduled test.
    schedule: str | None


def plan_host(context: HostContext) -> Plan:
    host, settings = context.host, context.host.settings
    is_controller = host.inventory_name == context.inputs.slurm_controller
    return Plan(
        packages=["fio"] if host.is_gpu_node and host.runs_jobs and "storage" not in settings["accept_skip"] else [],
        schedule=settings["accept_schedule"] if is_controller else None,
    )


def packages(context: HostContext) -> list[Package]:
    return [Package(name, "later") for name in context.ask(plan_host)["packages"]]


COMPONENT = Component(
    plan_host=plan_host,
    packages=packages,
    shapes={
        "accept_schedule": Shape(r"[\w*:.,/~ +-]+", 'Write a systemd calendar event, such as "Sun 03:00".'),
        "accept_storage_path": PATH,
    },
)
