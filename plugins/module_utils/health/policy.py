"""Decides from a node's results whether to drain it, return it to service or reboot it."""

from __future__ import annotations

import random
from collections import Counter
from typing import Protocol

from ..errors import Refusal
from ..scheduler import drains
from ..scheduler.interface import NodeState
from ..verdicts import REBOOT, Result, findings
from . import budget, needs, notes
from .checks import Scope, scope_of
from .config import Config
from .history import History

# A fault that can be shared is acted on only after the other nodes have had this long to publish theirs.
SETTLE_SECONDS = 10
RECOUNT_SECONDS = 60
# How long a check must pass before its drain is lifted.
PASS_SECONDS = 10
# How long a check must pass instead, once a fault that can be shared keeps coming back.
PROBATION_SECONDS = 900
# All nodes that wait for a place in the budget, taken together, list the cluster about this many times a second.
LISTINGS_PER_SECOND = 10
NOT_DRAINED = "it is not drained, because"


class Node(Protocol):
    """What the policy needs of its node. node.LocalNode provides it, through the scheduler interface."""

    def state(self) -> NodeState: ...

    def count_failing_peers(self, check: str) -> tuple[int, int]:
        """How many other nodes of this kind report that the check fails, and how many nodes of this kind there are."""

    def census(self) -> tuple[NodeState, Counter[budget.Standing]]:
        """This node's state and a count of all nodes, both from the same moment."""

    def publish_note(self, note: str) -> bool:
        """Returns False, and changes nothing, when the site keeps something of its own in the note's place."""

    def drain(self, reason: str) -> None: ...
    def resume(self) -> None: ...
    def is_idle(self) -> bool: ...

    def refuse_jobs(self, reason: str | None) -> None:
        """Makes the prolog turn jobs away. With None, it lets them in again."""

    def prolog_refused(self) -> bool: ...
    def reboot(self) -> None: ...


def is_widespread(affected: int, nodes: int, percent: int) -> bool:
    return affected >= nodes or (affected >= 2 and affected * 100 >= nodes * percent)


class Policy:
    def __init__(self, config: Config, history: History, node: Node) -> None:
        self._config, self._history, self._node = config, history, node
        self._failing_since: dict[str, float] = {}
        self._counted: dict[str, tuple[float, bool]] = {}
        self._sound_since: float | None = None
        self._published: tuple[list[Result], bool, str] | None = None
        self._published_at = 0.0
        self._holds_place = False
        self._next_claim_at = 0.0
        self._jitter = random.Random(config["name"])
        # Why a node with a fault is still in service.
        self.withheld: list[Result] = []
        # What the note says of this node's firmware. `status` compares the nodes by it.
        self.firmware = ""
        # While this is false, the node is healthy and in service, so the policy only renews its note.
        self.watchful = True

    @property
    def widespread(self) -> set[str]:
        return {check for check, (_, is_wide) in self._counted.items() if is_wide}

    def step(self, results: list[Result], now: float) -> None:
        """Acts on one set of results. Raises Refusal when the scheduler does not answer."""
        found = findings(results)
        failing = [result for result in found if result.level == "fail"]
        self._failing_since = {r.check: self._failing_since.get(r.check, now) for r in failing}
        self._counted = {check: count for check, count in self._counted.items() if check in self._failing_since}
        self.watchful = self.watchful or bool(failing)
        if not failing:
            self._give_up_place()
        try:
            drainable = failing if self._config["drain"] else []
            if faults := [r for r in drainable if self._is_local(r.check, now)]:
                self._keep_out(faults, found, now)
            else:
                self._give_up_place()
                if self.watchful:
                    self._let_back(results, now)
        except Refusal:
            if failing and self._config["drain"] and not self._holds_place:
                self.withheld = [
                    Result("budget", "unknown", f"{NOT_DRAINED} the scheduler does not answer", "check it")
                ]
            raise
        self._publish(found + self.withheld, self._holds_place, now)

    def _publish(self, found: list[Result], claims: bool, now: float) -> bool:
        """True when this call stored the note. A note that Slurm refuses must not keep a node from being drained."""
        content = (found, claims, self.firmware)
        if content == self._published and abs(now - self._published_at) < notes.HEARTBEAT_SECONDS:
            return False
        self._published = None
        try:
            need = needs.of(found, self._config["gpu_numbers"])
            is_stored = self._node.publish_note(notes.as_text(found, claims, now, need, self.firmware))
        except Refusal:
            return False
        self._published, self._published_at = content, now
        return is_stored

    def _is_local(self, check: str, now: float) -> bool:
        """Whether the fault is known to be this node's own, and not one that much of the cluster has."""
        if scope_of(check) is Scope.NODE:
            return True
        if now - self._failing_since[check] < max(SETTLE_SECONDS, self._config["interval"]):
            return False
        if now - self._counted.get(check, (-float("inf"), False))[0] >= RECOUNT_SECONDS:
            others, nodes = self._node.count_failing_peers(check)
            self._counted[check] = (now, is_widespread(others + 1, nodes, self._config["shared_percent"]))
        return not self._counted[check][1]

    def _is_ours(self, state: NodeState) -> bool:
        by_prolog = state.reason.startswith(drains.PROLOG_FAILED) and self._node.prolog_refused()
        return state.fenced and (state.reason.startswith(drains.HEALTH) or by_prolog)

    def _is_held_by_others(self, state: NodeState) -> bool:
        return (state.fenced or state.down) and not self._is_ours(state)

    def _keep_out(self, faults: list[Result], found: list[Result], now: float) -> None:
        self._sound_since = None
        text = f"{faults[0]} (and {len(faults) - 1} more)" if len(faults) > 1 else str(faults[0])
        state = self._node.state()
        if self._is_held_by_others(state):
            self._give_up_place()
            return
        if self._is_ours(state) or (self._holds_place and notes.read(state.note).claims):
            self._drain(state, text)
        elif not self._claim_and_drain(text, found, now):
            return
        if new := sorted({f"{fault.check}:{fault.code}" for fault in faults} - self._history.open_faults()):
            self._history.add(now, "drain", new, "; ".join(map(str, faults))[:2000])
        may_reboot = len(self._history.recent("reboot", now)) < self._config["max_reboots"] and not self._struck_out()
        helps = all(fault.remedy == REBOOT for fault in faults) and self._is_ours(state)
        # A reboot that is not on record could repeat for ever.
        if may_reboot and helps and self._node.is_idle() and self._history.add(now, "reboot", [], str(faults[0])):
            self._node.reboot()

    def _claim_and_drain(self, text: str, found: list[Result], now: float) -> bool:
        """Takes a place in the budget and drains the node. Returns False when it got no place.

        It publishes its claim first and counts afterwards, so of agents that race, the last to count sees all claims.
        """
        self._node.refuse_jobs(None)
        self._holds_place = False
        if now < self._next_claim_at:
            return False
        state, usage = self._count_budget()
        if usage.has_room and not self._is_held_by_others(state):
            self._published = None
            is_claimed = self._publish(found, True, now)
            if not is_claimed:
                # Without a note, the drain itself is the claim, and is taken back if it was one too many.
                if self._is_held_by_others(state := self._node.state()):
                    return False
                self._set_reason(state, text)
            state, usage = self._count_budget()
            if not is_claimed and not usage.has_room and self._is_ours(state):
                self._node.resume()
        if self._is_held_by_others(state):
            self._give_up_place()
            return False
        if usage.has_room:
            self._drain(state, text)
            return True
        # The pause is random, so that agents whose claims blocked each other do not collide again.
        pause = max(PASS_SECONDS, usage.nodes / LISTINGS_PER_SECOND)
        self._next_claim_at = now + pause * self._jitter.uniform(0.5, 1.5)
        cause = f"{NOT_DRAINED} the budget of drained nodes ({usage.allowed}) is spent"
        self.withheld = [Result("budget", "fail", cause, "drain it yourself, or raise health_max_drained")]
        return False

    def _count_budget(self) -> tuple[NodeState, budget.Usage]:
        state, census = self._node.census()
        return state, budget.usage(self._config["max_drained"], state, census)

    def _drain(self, state: NodeState, text: str) -> None:
        # Slurm drains a node whose prolog fails, so only a node with a place in the budget may turn jobs away.
        self._holds_place, self.withheld = True, []
        self._node.refuse_jobs(text)
        self._set_reason(state, text)

    def _give_up_place(self) -> None:
        self._node.refuse_jobs(None)
        self._holds_place, self._next_claim_at, self.withheld = False, 0.0, []

    def _let_back(self, results: list[Result], now: float) -> None:
        state = self._node.state()
        if not self._is_ours(state):
            if self._history.open_faults():
                who = "the repair service" if state.reason.startswith(drains.REPAIR) else "an administrator"
                self._history.add(now, "resume", [], f"{who} took the node over")
            self.watchful, self._sound_since = bool(self._failing_since), None
        elif self._config["drain"] and not self._cause_is_gone(results):
            self._sound_since = None
        elif self._struck_out():
            self._set_reason(
                state, "it keeps failing: see `railyard-health history`, repair it, `railyard-health clear`"
            )
            self.watchful = False
        elif self._sound_since is None:
            self._sound_since = now
        elif now - self._sound_since >= self._seconds_to_pass():
            self._node.resume()
            self._history.add(now, "resume", [], "the fault is shared" if self.widespread else "the checks pass")
            self._sound_since = None

    def _cause_is_gone(self, results: list[Result]) -> bool:
        """Each check that drained the node must have passed. An unknown result is not enough."""
        unknown = {result.check for result in results if result.level == "unknown"}
        passed = {result.check for result in results if result.level == "pass"} - unknown
        # When the history has lost the cause, it may be any check.
        causes = {fault.partition(":")[0] for fault in self._history.open_faults()} or unknown
        unproven = (causes - passed) | self._failing_since.keys() | (unknown & {"agent"})
        return not unproven - {*self._config["skip"], *self.widespread}

    def _struck_out(self) -> bool:
        """Whether one fault of the node's own has drained it so often that it stays out until it is cleared."""
        strikes = (count for check, count in self._history.strikes().items() if scope_of(check) is Scope.NODE)
        return self._config["drain"] and max(strikes, default=0) >= self._config["strikes"]

    def _seconds_to_pass(self) -> int:
        keeps_failing = max(self._history.strikes().values(), default=0) >= self._config["strikes"]
        return PROBATION_SECONDS if keeps_failing and self._config["drain"] and not self.widespread else PASS_SECONDS

    def _set_reason(self, state: NodeState, text: str) -> None:
        reason = drains.make_reason(drains.HEALTH, text)
        if state.reason != reason or not state.fenced:
            self._node.drain(reason)
