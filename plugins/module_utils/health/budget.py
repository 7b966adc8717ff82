"""How many nodes the health agents may keep out of service, counted over the whole cluster."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ..scheduler import drains
from ..scheduler.interface import NodeState
from . import notes

AUTO_PERCENT = 20
AUTO_NODES = 3
AUTOMATIC_REASONS = (drains.HEALTH, drains.REPAIR, drains.PROLOG_FAILED, drains.EPILOG_FAILED)


class Standing(NamedTuple):
    """How one node counts in the budget."""

    has_gpus: bool
    # "in" service, "out" through automation, or "away": down, or drained by a person or a playbook.
    place: str


class Usage(NamedTuple):
    others_out: int
    allowed: int
    nodes: int

    @property
    def has_room(self) -> bool:
        return self.others_out < self.allowed


def allowed(setting: str, nodes: int) -> int:
    """How many of `nodes` may be drained. `setting` is the value of health_max_drained."""
    if setting == "auto":
        return max(1, min(max(AUTO_NODES, nodes * AUTO_PERCENT // 100), nodes - 1))
    if setting.endswith("%"):
        return max(1, nodes * int(setting.removesuffix("%")) // 100)
    return int(setting)


def standing(state: NodeState) -> Standing:
    is_drained = state.fenced and state.reason.startswith(AUTOMATIC_REASONS)
    if is_drained or (state.answers and notes.read(state.note).claims):
        place = "out"
    else:
        place = "in" if state.takes_jobs else "away"
    return Standing(bool(state.gpus), place)


def usage(setting: str, own: NodeState, census: Counter[Standing]) -> Usage:
    """How much of the budget the other nodes use.

    It is counted over all nodes, and over those of this node's kind (with or without GPUs). The tighter count wins.
    """
    others = census - Counter([standing(own)])

    def among(*kinds: bool) -> Usage:
        out = sum(others[Standing(kind, "out")] for kind in kinds)
        nodes = 1 + out + sum(others[Standing(kind, "in")] for kind in kinds)
        return Usage(out, allowed(setting, nodes), nodes)

    return min(among(True, False), among(bool(own.gpus)), key=lambda each: each.allowed - each.others_out)
