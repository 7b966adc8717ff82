"""The settings of the scheduled backup."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import TypedDict

from ...module_utils.backup import calendar_event, encryption
from ...module_utils.errors import Finding, Refusal
from ...module_utils.slurm import config
from ...module_utils.store import STORE
from .inputs import Settings
from .shapes import PATH

# Emptied at boot, or not on a disk.
FLEETING = ("/run", "/tmp", "/dev", "/proc", "/sys")


class BackupPlan(TypedDict):
    schedule: str
    directory: str
    keep: int
    recipients: list[str]


def check(settings: Settings) -> list[Finding]:
    problems = []
    if (schedule := _schedule(settings)) and not calendar_event.is_valid(schedule):
        fix = 'Write a systemd calendar event that repeats, such as daily, "Sun 03:00" or "0/6:00".'
        problems.append(Finding("", f"backup_schedule cannot be {schedule!r}", fix))
    if settings["backup_keep"] < 1:
        problems.append(Finding("", "backup_keep would leave no backup", "Choose 1 or more."))
    directory = settings["backup_schedule_dir"]
    if not re.fullmatch(PATH[0], directory, re.ASCII):
        problems.append(Finding("", f"backup_schedule_dir cannot be {directory!r}", PATH[1]))
    for place in (str(STORE), config.state_directory(settings["slurm_conf"]), *FLEETING):
        if PurePosixPath("/", directory.lstrip("/")).is_relative_to(place):
            cause = f"backup_schedule_dir is within {place}, where a backup would not last"
            problems.append(Finding("", cause, "Choose a directory of its own, best on shared storage."))
    try:
        encryption.recipients_in(settings["backup_recipients"])
    except Refusal as error:
        problems.append(error.about(""))
    return problems


def plan(settings: Settings) -> BackupPlan | None:
    """None when no backup is scheduled."""
    if not _schedule(settings):
        return None
    return BackupPlan(
        schedule=_schedule(settings),
        directory=settings["backup_schedule_dir"],
        keep=settings["backup_keep"],
        recipients=encryption.recipients_in(settings["backup_recipients"]),
    )


def _schedule(settings: Settings) -> str:
    return " ".join((settings["backup_schedule"] or "").split())
