"""Which nodes take jobs while an upgrade goes round. The reasons of Slurm's drains are its record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import Refusal, some_of
from ..slurm.commands import HEALTH_REASON, UPGRADE_REASON, NodeState

CHANGING = f"{UPGRADE_REASON}it is being changed"
WAITING = f"{UPGRADE_REASON}it waits for its turn, so that no job spans old and new nodes"


def may_drain(state: NodeState) -> bool:
    is_out = state.held_by_others or "DOWN" in state.states
    return not is_out or state.reason.startswith(UPGRADE_REASON)


def order(surveys: Mapping[str, Mapping[str, Any]], states: Mapping[str, NodeState], busy: set[str]) -> dict[str, Any]:
    """`surveys` has each host's `name` in Slurm, its `changes`, and whether it is `unfinished` or has a `problem`."""
    # An unfinished node comes first, so that a second canary never follows a failed one. Then come the idle.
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
            turns[host] = 0
        elif problem := survey["problem"] or (reason if reason.startswith(HEALTH_REASON) else ""):
            left_out.setdefault(problem, []).append(host)
        elif survey["changes"] or reason == WAITING:
            turns[host] = 2 if survey["name"] in busy else 1
        if host in turns:
            planned.setdefault(some_of(survey["changes"], 4) or "checks alone", []).append(host)
    lines = [f"To change: {some_of(hosts)}: {what}" for what, hosts in planned.items()] or ["No node needs a change."]
    return {
        "hosts": sorted(turns, key=turns.__getitem__),
        "old_nodes": [host for host in turns if surveys[host]["moves_versions"]],
        "lines": lines + [f"Left out: {some_of(hosts)}: {problem}" for problem, hosts in left_out.items()],
    }
