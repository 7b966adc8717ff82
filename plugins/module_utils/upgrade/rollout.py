"""The order in which an upgrade changes the nodes. The reasons of their drains record its progress."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import Refusal, some_of
from ..scheduler import drains
from ..scheduler.interface import NodeState

CHANGING = f"{drains.UPGRADE}it is being changed"
WAITING = f"{drains.UPGRADE}it waits for its turn, so that no job spans old and new nodes"
REBOOTING = f"{drains.MAINTENANCE}it is being rebooted"
# The order of turns. An unfinished node comes first, so that a second canary never follows a failed one.
UNFINISHED, IDLE, BUSY = range(3)


def may_drain(state: NodeState) -> bool:
    is_out = drains.is_fenced_by_others(state) or state.down
    return not is_out or state.reason.startswith(drains.UPGRADE)


def why_no_reboot(state: NodeState | None) -> str:
    """For a rolling reboot. The owner of another of Railyard's drains could lift it in the middle of that."""
    if state is None:
        return "No scheduler knows it"
    if state.reason.startswith("railyard ") and not state.reason.startswith((drains.MAINTENANCE, drains.SPARE)):
        return state.reason
    return "" if state.answers and not state.down else "it is down"


def order(surveys: Mapping[str, Mapping[str, Any]], states: Mapping[str, NodeState], busy: set[str]) -> dict[str, Any]:
    """`surveys` has each host's `name` in Slurm, its `changes`, and whether it is `unfinished` or has a `problem`."""
    turns: dict[str, int] = {}
    left_out: dict[str, list[str]] = {}
    planned: dict[str, list[str]] = {}
    for host, survey in surveys.items():
        state = states.get(survey["name"])
        reason = state.reason if state else ""
        if survey["unfinished"] or reason == CHANGING:
            if "changes" not in survey:
                fix = "Bring it back, or leave it out with --limit."
                raise Refusal(f"The last upgrade stopped at {host}, which does not answer. {fix}")
            turns[host] = UNFINISHED
        elif problem := survey["problem"] or (reason if reason.startswith((drains.HEALTH, drains.REPAIR)) else ""):
            left_out.setdefault(problem, []).append(host)
        elif survey["changes"] or reason == WAITING:
            turns[host] = BUSY if survey["name"] in busy else IDLE
        if host in turns:
            planned.setdefault(some_of(survey["changes"], 4) or "checks alone", []).append(host)
    lines = [f"To change: {some_of(hosts)}: {what}" for what, hosts in planned.items()] or ["No node needs a change."]
    return {
        "hosts": sorted(turns, key=turns.__getitem__),
        "old_nodes": [host for host in turns if surveys[host]["moves_versions"]],
        "lines": lines + [f"Left out: {some_of(hosts)}: {problem}" for problem, hosts in left_out.items()],
    }
