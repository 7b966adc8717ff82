"""Brings a service to its declared state."""

from __future__ import annotations

import time
from typing import Any

from .. import programs
from ..errors import Refusal
from ..module import Changes
from .systemd import Unit, reload_definitions

READY_SECONDS = 120


def ensure_service(service: dict[str, Any], rewritten: set[str], changes: Changes, check_mode: bool) -> None:
    """`rewritten` holds the paths that this call changed, which in check mode the disk does not show."""
    unit, watched = Unit(service["name"]), service["watch"]
    verbs = []
    if service["state"] == "stopped":
        verbs = ["stop"] * unit.active + ["disable"] * unit.enabled
    else:
        if unit.disabled:
            verbs.append("enable")
        if not unit.active:
            verbs += ["start"] * (not service["optional"] or not unit.exists or unit.may_start())
        elif rewritten.intersection(watched) or unit.runs_on_older(watched):
            verbs.append("restart")
    for verb in verbs:
        changes.note(f"{verb} {unit.name}")
    if check_mode or not verbs:
        return
    if unit.definition_changed:
        reload_definitions()
    since = time.time()
    for verb in verbs:
        unit.control(verb)
    if {"start", "restart"}.intersection(verbs):
        unit.mark_loaded(watched)
    if service["ready"] and not programs.wait_for(lambda: programs.run(service["ready"]).status == 0, READY_SECONDS):
        raise Refusal(f"{unit.name} started but does not answer: {unit.errors_since(since)}")
