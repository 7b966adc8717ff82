"""A host's mount units, and the mounts that must be there before it takes jobs."""

from __future__ import annotations

import re
from typing import TypedDict

from ...module_utils.text import HEADER
from ..planning import mounts
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.entries import Command, File, Service
from ..planning.inputs import Host
from ..planning.mounts import Mount, unit_name
from ..planning.shapes import PATH, Shape
from . import scratch, weka

UNITS = "/etc/systemd/system"
FSTYPES = {"nfs": "nfs", "lustre": "lustre", "weka": "wekafs"}
DEFAULT_OPTIONS = {"nfs": ["hard", "nconnect=8"], "lustre": ["flock"], "weka": []}
OPPOSITES = {"soft": "hard", "softerr": "hard", "localflock": "flock", "noflock": "flock"}
UNIT_NEEDS = {
    "lustre": "Wants=railyard-lustre-tuning.service\n",
    "weka": "Wants=weka-agent.service\nAfter=weka-agent.service\n",
}


class RequiredMount(TypedDict):
    path: str
    # None for one that is managed elsewhere.
    unit: str | None
    hide_files: bool


class Plan(TypedDict):
    node_name: str
    required: list[RequiredMount]
    # It has mounts now, or had some.
    in_use: bool
    has_scratch: bool
    timeout: int
    unmount: list[Command]
    packages: list[str]
    files: list[File]
    services: list[Service]


def plan_host(context: HostContext) -> Plan:
    host, decided, scratch_plan = context.host, context.ask(mounts.decide), context.ask(scratch.plan_host)
    _warn(context, decided)
    units = {unit_name(mount["path"]): _unit(host, mount) for mount in decided.managed}
    stale = [f"{UNITS}/{unit}" for unit in host.storage["own_units"] if unit not in units]
    required = [
        RequiredMount(
            path=mount["path"],
            unit=unit_name(mount["path"]) if mount in decided.managed else None,
            hide_files=mount["hide_files"],
        )
        for mount in decided.required
    ]
    if scratch_plan:
        required.append(RequiredMount(path=scratch_plan["path"], unit="railyard-scratch.service", hide_files=False))
    services = [*units, "railyard-lustre-tuning.service"] if decided.managed_of_type("lustre") else list(units)
    return Plan(
        node_name=context.name,
        required=required,
        in_use=bool(required or host.storage["in_use"]),
        has_scratch=scratch_plan is not None,
        timeout=host.settings["storage_timeout"],
        unmount=[_unmount(path) for path in reversed(stale)],
        packages=["nfs-common"] if decided.managed_of_type("nfs") else [],
        files=[{"path": f"{UNITS}/{unit}", "content": text} for unit, text in units.items()],
        services=[
            *(Service(name=unit, watch=[f"{UNITS}/{unit}"]) for unit in services),
            *([] if _uses_weka(host) else weka.agent_to_stop(host)),
        ],
    )


def packages(context: HostContext) -> list[Package]:
    return [Package(name) for name in context.ask(plan_host)["packages"]]


def _warn(context: HostContext, decided: mounts.Mounts) -> None:
    for mount in context.host.settings["storage_mounts"]:
        if any(re.search(r"(secret|password|token)=", option) for option in mount["options"]):
            cause = f"An option of {mount['path']} holds a secret, and every user can read mount options"
            context.warn(cause, "Keep it in a file, as with Weka's auth_token_path.")
    if context.host.is_compute_node and context.inputs.compute_count > 1 and not decided.shared_writable:
        cause = "It has no shared writable volume, so a job that moves to it finds no checkpoint"
        context.warn(cause, "Put a host in nfs_server, or list one in storage_mounts.")


def _uses_weka(host: Host) -> bool:
    """Weka may also be among the mounts that are managed elsewhere."""
    mounted = filter(None, (point["mounted"] for point in host.storage["points"].values()))
    return mounts.has_weka(host.settings) or any(each["fstype"] == FSTYPES["weka"] for each in mounted)


def _unmount(unit_file: str) -> Command:
    """The unit's file goes last, so that a mount which is in use is tried again."""
    stop_and_remove = 'systemctl stop "${0##*/}" && rm "$0"'
    return {"run": ["sh", "-c", stop_and_remove, unit_file], "unless": ["test", "!", "-e", unit_file]}


def _unit(host: Host, mount: Mount) -> str:
    kind = mount["type"]
    given = [option for item in mount["options"] for option in item.split(",")]
    taken = {OPPOSITES.get(option, option.partition("=")[0]) for option in given}
    options = [option for option in DEFAULT_OPTIONS[kind] if option.partition("=")[0] not in taken] + given
    if kind == "weka":
        options += weka.mount_options(host)
    if mount["read_only"]:
        options.append("ro")
    return (
        f"{HEADER}[Unit]\nAfter=railyard-ipoib.service\nStartLimitIntervalSec=0\n{UNIT_NEEDS.get(kind, '')}\n"
        f"[Mount]\nWhat={mount['source']}\nWhere={mount['path']}\nType={FSTYPES[kind]}\n"
        f"Options={','.join([*options, '_netdev'])}\n"
        f"TimeoutSec={host.settings['storage_timeout']}\n"
    )


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    packages=packages,
    shapes={
        "storage_mounts.options": Shape(r"[\w.,:=/+@-]+", "Give each option alone, without white space."),
        "storage_mounts.path": PATH,
    },
    # Below the time that a unit is given to start, so that the mount's own error is the one reported.
    ranges={"storage_timeout": (1, 280)},
    idle_results=("storage_mounted", "storage_unmounted"),
)
