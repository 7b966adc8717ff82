"""The scheduled backup."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import TypedDict

from ...module_utils.backup import calendar_event, encryption
from ...module_utils.errors import Finding, Refusal
from ...module_utils.slurm import config
from ...module_utils.store import STORE
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.inputs import Settings
from ..planning.shapes import PATH

# Emptied at boot, or not on a disk.
FLEETING = ("/run", "/tmp", "/dev", "/proc", "/sys")


class Schedule(TypedDict):
    schedule: str
    directory: str
    keep: int
    recipients: list[str]


class Plan(TypedDict):
    """A controller's."""

    # None on a standby, and when no backup is scheduled.
    scheduled: Schedule | None


def plan_host(context: HostContext) -> Plan | None:
    is_first = context.host.inventory_name == context.inputs.controller
    if not is_first and "slurm_controller" not in context.host.groups:
        return None
    return Plan(scheduled=scheduled(context.inputs.settings) if is_first else None)


def check(settings: Settings) -> list[Finding]:
    problems = []
    if (schedule := _schedule(settings)) and not calendar_event.is_valid(schedule):
        fix = 'Write a systemd calendar event that repeats, such as daily, "Sun 03:00" or "0/6:00".'
        problems.append(Finding("", f"backup_schedule cannot be {schedule!r}", fix))
    if settings["backup_keep"] < 1:
        problems.append(Finding("", "backup_keep would leave no backup", "Choose 1 or more."))
    directory = settings["backup_schedule_dir"]
    if not PATH.fits(directory):
        problems.append(Finding("", f"backup_schedule_dir cannot be {directory!r}", PATH.fix))
    for place in (str(STORE), config.state_directory(settings["slurm_conf"]), *FLEETING):
        if PurePosixPath("/", directory.lstrip("/")).is_relative_to(place):
            cause = f"backup_schedule_dir is within {place}, where a backup would not last"
            problems.append(Finding("", cause, "Choose a directory of its own, best on shared storage."))
    try:
        encryption.recipients_in(settings["backup_recipients"])
    except Refusal as error:
        problems.append(error.about(""))
    return problems


def scheduled(settings: Settings) -> Schedule | None:
    """None when no backup is scheduled."""
    if not _schedule(settings):
        return None
    return Schedule(
        schedule=_schedule(settings),
        directory=settings["backup_schedule_dir"],
        keep=settings["backup_keep"],
        recipients=_recipients(settings),
    )


def _recipients(settings: Settings) -> list[str]:
    try:
        return encryption.recipients_in(settings["backup_recipients"])
    except Refusal:
        return []  # check() has reported it, so this plan is never applied.


def _schedule(settings: Settings) -> str:
    return " ".join((settings["backup_schedule"] or "").split())


COMPONENT = Component(
    plan_host=plan_host,
    cluster_wide=("backup_schedule", "backup_schedule_dir", "backup_keep", "backup_recipients"),
    is_read_by_discovery=False,
    check_cluster_values=lambda inputs: check(inputs.settings),
)
