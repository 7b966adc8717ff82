"""Reads what Railyard needs from ansible-runner's events."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, TypedDict

# Three facts are only in the text that Ansible prints for an event: whether a task runs in check mode, the name of the
# host that it was delegated to, and whether a no_log task changed anything. These settings fix the form of that text.
DISPLAY_SETTINGS = {
    "ANSIBLE_STDOUT_CALLBACK": "default",
    "ANSIBLE_CHECK_MODE_MARKERS": "true",
    "ANSIBLE_DISPLAY_OK_HOSTS": "true",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true",
    "ANSIBLE_NOCOWS": "true",
    # Otherwise ansible-runner drops a result of over 700 kB, such as the diff of a large cluster's slurm.conf.
    "MAX_EVENT_RES": str(2**31),
}
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
TASK_BANNER = re.compile(r"(?:TASK|RUNNING HANDLER) \[.*")
STATUS_LINE = re.compile(r"^(?P<status>ok|changed|fatal|failed): \[\S+(?: -> (?P<delegate>[^\](]+))?", re.MULTILINE)


class EventData(TypedDict, total=False):
    host: str
    task: str
    task_uuid: str
    task_action: str
    ignore_errors: bool | None
    # Each module chooses the shape of these two.
    res: dict[str, Any]
    diff: object


class Event(TypedDict, total=False):
    event: str
    event_data: EventData
    stdout: str


@dataclass(frozen=True)
class Result:
    """What one task, or one item of its loop, did."""

    host: str  # Where it ran, which for a delegated task is not the host of the play.
    changed: bool
    changes: list[str]
    pending: list[str]
    message: list[str]
    warnings: list[str]


def printed_text(event: Event) -> str:
    return COLOUR_CODE.sub("", event.get("stdout", "")).replace("\r\n", "\n").strip()


def begins_a_dry_run(event: Event) -> bool:
    return event["event"] == "playbook_on_start" and re.search(r"^DRY RUN \*", printed_text(event), re.M) is not None


def task_is_in_check_mode(event: Event) -> bool | None:
    """None when the event does not say. A task's `check_mode` can differ from the run's."""
    banner = TASK_BANNER.match(printed_text(event))
    return "] [CHECK MODE] " in banner[0] if banner else None


def read_result(event: Event) -> Result:
    data = event["event_data"]
    values = data.get("res") or {}
    line = STATUS_LINE.search(printed_text(event))
    return Result(
        host=line["delegate"] if line and line["delegate"] else data["host"],
        changed=bool(values.get("changed")) or (line is not None and line["status"] == "changed"),
        changes=_sentences(values.get("changes")),
        pending=_sentences(values.get("pending")),
        message=_lines(values.get("msg") or values.get("censored")),
        warnings=_sentences(values.get("warnings")),
    )


def _sentences(value: object) -> list[str]:
    """Another collection's module may use the same key for anything else."""
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else []


def _lines(message: object) -> list[str]:
    return [str(line) for line in message] if isinstance(message, list) else str(message or "").splitlines()
