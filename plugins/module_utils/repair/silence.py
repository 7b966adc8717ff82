"""Tells a dead node from a slow one, and from a broken network."""

from __future__ import annotations

from collections.abc import Mapping

from ..scheduler import drains
from ..scheduler.interface import NodeState
from .record import Record
from .world import World

# A shorter silence means nothing.
NOTICE_SECONDS = 10
# A silent node is dead after this long if its BMC says that it is off, and in any case after the longer time.
OFF_SECONDS = 20
DEAD_SECONDS = 60


def is_taken(state: NodeState) -> bool:
    """A node that somebody has taken out of service may be silent on purpose."""
    return state.fenced and not state.reason.startswith((drains.HEALTH, drains.SPARE))


def is_watched(state: NodeState) -> bool:
    return not (is_taken(state) or state.down or state.resting or state.placeholder)


class Silence:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record = world, record
        self._since: dict[str, float] = {}

    def forget(self) -> None:
        self._since.clear()

    def dead_nodes(self, states: Mapping[str, NodeState], now: float) -> dict[str, str]:
        """Each with the signs that show it."""
        world, record = self._world, self._record
        watched = {name for name, state in states.items() if is_watched(state) and name not in record.cases}
        silent = world.outside.silent(watched | (states.keys() & record.cut_off))
        self._since = {name: self._since.get(name, now) for name in silent & watched}
        record.cut_off = [name for name in record.cut_off if name in silent and not is_taken(states[name])]
        noticed = [name for name, since in self._since.items() if now - since >= NOTICE_SECONDS]
        # A switch can fail slowly, so nodes that were found dead a moment ago count too.
        just_died = sum(case.is_dead and now - case.opened < DEAD_SECONDS for case in record.cases.values())
        fresh = [name for name in noticed if name not in record.cut_off]
        if fresh and (world.is_many(len(noticed) + just_died) or watched <= silent):
            record.cut_off = sorted({*record.cut_off, *noticed})
        elif world.is_many(len(self._since)):
            return {}  # The next seconds show whether they stay silent.
        signs = {name: self._signs(name, now) for name in sorted(fresh) if name not in record.cut_off}
        return {name: text for name, text in signs.items() if text}

    def _signs(self, name: str, now: float) -> str:
        since = self._since[name]
        if self._world.targets[name]["bmc"]:
            self._world.power.start(name, "look", int(since))
            answer = self._world.power.answer(name, "look", int(since))
            if answer and answer.is_on is False and now - since >= OFF_SECONDS:
                return "it is silent, and its BMC says that it is off"
        return "its kernel, slurmd and SSH are all silent" if now - since >= DEAD_SECONDS else ""
