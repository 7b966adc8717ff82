"""A program of module_utils that systemd runs at an interval."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.records import TIMER_AT_BOOT
from ...module_utils.text import HEADER
from .entries import File, Service
from .inputs import Host


class Timer(TypedDict):
    # The command's path, with its module.
    programs: dict[str, str]
    files: list[File]
    services: list[Service]


def plan(host: Host, name: str, module: str, purpose: str, minutes: int, is_wanted: bool) -> Timer:
    """The timer, or what stops it on a host that has it. stack_survey.HOOKS must list it."""
    unit, program = f"/etc/systemd/system/{name}", f"/usr/local/sbin/{name}"
    if not is_wanted:
        is_present = TIMER_AT_BOOT.format(name) in host.stack.get("hooks", [])
        return Timer(
            programs={}, files=[], services=[{"name": f"{name}.timer", "state": "stopped"}] if is_present else []
        )
    heading = f"{HEADER}[Unit]\nDescription={purpose}\n\n"
    service = f"{heading}[Service]\nType=oneshot\nExecStart={program}\nTimeoutStartSec=30min\n"
    timer = f"{heading}[Timer]\nOnCalendar=*:0/{minutes}\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n"
    return Timer(
        programs={program: module},
        files=[File(path=f"{unit}.service", content=service), File(path=f"{unit}.timer", content=timer)],
        services=[Service(name=f"{name}.timer", watch=[f"{unit}.timer"])],
    )
