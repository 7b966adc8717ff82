"""Brings a service to its declared state."""

from __future__ import annotations

import time
from typing import Any

from .. import programs
from ..errors import Refusal
from ..module import Changes
from .previous_files import PreviousFiles
from .systemd import Unit, reload_definitions

READY_SECONDS = 120
# Below the 10 s after which Slurm's and munge's own commands give up.
ALIVE_SECONDS = 8


def check_alive(service: dict[str, Any]) -> None:
    """Refuses if the service's `alive` command times out twice.

    systemd calls a hung daemon active, so it cannot tell. A command that fails quickly is fine, because the daemon
    answered it.
    """
    name, probe = service["name"], service.get("alive")
    if probe and all(programs.run(probe, ALIVE_SECONDS).status == programs.TIMED_OUT for _ in range(2)):
        raise Refusal(f"{name} does not answer. See `journalctl -u {name}`, and run `systemctl restart {name}` there.")


def ensure_service(
    service: dict[str, Any], rewritten: set[str], previous: PreviousFiles, changes: Changes, check_mode: bool
) -> None:
    """Starts, stops or restarts the service as its state and its watched files require.

    If it does not start with changed files, the previous ones are restored. `rewritten` has the paths that this task
    changed, which in check mode the disk does not show.
    """
    unit = Unit(service["name"])
    verbs = _verbs(unit, service, rewritten)
    for verb in verbs:
        changes.note(f"{verb} {unit.name}")
    if check_mode or not verbs:
        return
    try:
        _apply(service, verbs)
    except Refusal as error:
        if not previous.put_back(rewritten.intersection(service["watch"])):
            raise
        _apply(service, ["restart"])
        raise Refusal(f"{error}\nThe previous files are back, and {unit.name} runs. Correct that setting.") from error


def _verbs(unit: Unit, service: dict[str, Any], rewritten: set[str]) -> list[str]:
    """Returns the systemctl commands that the unit needs, in order."""
    if service["state"] == "stopped":
        due = {"stop": unit.active or unit.starting, "disable": unit.enabled}
        return [verb for verb, is_due in due.items() if is_due]
    if unit.masked and service["optional"]:
        return []
    verbs = []
    if unit.masked:
        verbs.append("unmask")
    if unit.masked or unit.disabled:
        verbs.append("enable")
    if not unit.active:
        if not service["optional"] or not unit.exists or unit.may_start():
            verbs.append("start")
    elif rewritten.intersection(service["watch"]) or unit.runs_on_older(service["watch"]):
        verbs.append("restart")
    return verbs


def _apply(service: dict[str, Any], verbs: list[str]) -> None:
    unit, since = Unit(service["name"]), time.time()
    if unit.definition_changed:
        reload_definitions()
    for verb in verbs:
        unit.control(verb)
    if {"start", "restart"}.intersection(verbs):
        unit.mark_loaded(service["watch"])
    if service["ready"] and service["state"] == "started" and not _becomes_ready(unit.name, service["ready"]):
        raise Refusal(f"{unit.name} started but does not answer: {unit.errors_since(since)}")


def _becomes_ready(name: str, probe: list[str]) -> bool:
    deadline = time.monotonic() + READY_SECONDS
    while programs.run(probe).status:
        if time.monotonic() > deadline or not Unit(name).active:
            return False
        time.sleep(0.5)
    return True
