"""A host's local scratch space."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.errors import Refusal
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.mounts import tidy
from ..planning.shapes import PATH, Shape


class Plan(TypedDict):
    node_name: str
    path: str
    devices: list[str]
    # In a cluster, the role storage starts it at boot, with the other mounts.
    starts_by_itself: bool


def plan_host(context: HostContext) -> Plan | None:
    host = context.host
    if not host.settings["scratch_devices"]:
        return None
    path = tidy(host.settings["scratch_path"])
    point = host.storage["points"][path]
    if problems := host.storage["scratch_problems"]:
        raise Refusal(f"For scratch, {'; '.join(problems)}. Correct scratch_devices, or wipe such a disk yourself.")
    if point["has_files"] or point["is_link"] or (point["mounted"] and not host.storage["scratch_exists"]):
        raise Refusal(f"{path} has files, is a link or is already mounted. Empty it, or choose another scratch_path.")
    devices = host.settings["scratch_devices"]
    return Plan(node_name=context.name, path=path, devices=devices, starts_by_itself=context.inputs.alone)


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    shapes={
        "scratch_devices": Shape(
            r"/dev/disk/by-(id|path)/[\w.:*?\[\]+-]+",
            "Name disks under /dev/disk/by-id: other names move between boots.",
        ),
        "scratch_path": PATH,
    },
    idle_results=("scratch_mounted",),
    main_result="scratch_mounted",
)
