"""Drains the nodes that failed the acceptance test, and returns those that have passed it since."""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import Refusal, some_of
from ..health import budget
from ..scheduler import drains
from ..scheduler.interface import Scheduler
from .cells import Cell

FAILED = f"{drains.ACCEPT}it failed "


def update(scheduler: Scheduler, rows: Mapping[str, Mapping[str, Cell]], may_drain: bool) -> list[str]:
    """Returns lines that say what it did. It never raises, since the report must not be lost."""
    try:
        return _update(scheduler, rows, may_drain)
    except Refusal as error:
        return [f"Some drains were not changed: {error}"]


def _update(scheduler: Scheduler, rows: Mapping[str, Mapping[str, Cell]], may_drain: bool) -> list[str]:
    states, lines = scheduler.nodes(), []
    ours = {name for name, state in states.items() if state.fenced and state.reason.startswith(FAILED)}
    mended = [
        name
        for name in sorted(ours & rows.keys())
        if _has_passed(rows[name], states[name].reason.removeprefix(FAILED).split(", "))
    ]
    if mended:
        scheduler.cancel_fence(mended)
        lines.append(f"Returned to service: {some_of(mended)}")
    blamed = {
        name: checks
        for name, row in rows.items()
        if (checks := [check for check, cell in row.items() if cell["verdict"] == "fail" and not cell.get("unclear")])
        and may_drain
        and name in states
        and not (states[name].fenced or states[name].down)
    }
    allowed = budget.allowed("auto", sum(bool(state.gpus) for state in states.values()))
    if blamed and len(blamed) + len(ours) - len(mended) > allowed:
        return [
            *lines,
            f"Not drained: {some_of(sorted(blamed))}: more than {allowed} nodes fail, so look for one cause",
        ]
    for name, checks in blamed.items():
        scheduler.fence([name], FAILED + ", ".join(checks))
    return [*lines, f"Drained: {some_of(sorted(blamed))}"] if blamed else lines


def _has_passed(row: Mapping[str, Cell], failed_before: list[str]) -> bool:
    verdicts = {check: cell["verdict"] for check, cell in row.items()}
    return "fail" not in verdicts.values() and all(verdicts.get(check) in ("pass", "warn") for check in failed_before)
