"""From a node's results to what is done about them. Slurm is behind `Scheduler`, so this is tested without it."""

from __future__ import annotations

import random
from collections import Counter
from typing import Protocol

from ..errors import Refusal
from ..slurm.commands import HEALTH_REASON, NodeState
from ..verdicts import REBOOT, Result, findings
from . import budget, notes
from .config import Config
from .history import History

# A fault of these is this node's alone. Any other may be the storage's, the fabric's, the room's or an update's.
OWN_CHECKS = frozenset(("xid", "gpus", "memory", "nvlink", "pcie", "host_memory", "nvme"))
# A shared fault is told to the other nodes, and acted on when they have had the time to tell of theirs.
SETTLE_SECONDS = 10
RECOUNT_SECONDS = 60
PASS_SECONDS = 10
# In place of PASS_SECONDS, once a fault that can be shared keeps coming back.
PROBATION_SECONDS = 900
# Nodes that wait for a place in the budget together list the cluster about this often a second.
LISTINGS_PER_SECOND = 10
NOT_DRAINED = "it is not drained, because"


class Scheduler(Protocol):
    def state(self) -> NodeState: ...

    def count(self, check: str) -> tuple[int, int]:
        """How many other nodes tell of this check failing, and how many nodes there are."""

    def census(self) -> tuple[NodeState, Counter[budget.Standing]]:
        """This node and all nodes, at one moment."""

    def tell(self, note: str) -> bool:
        """False when the site keeps something of its own in the note's place."""

    def drain(self, reason: str) -> None: ...
    def resume(self) -> None: ...
    def is_idle(self) -> bool: ...

    def refuse_jobs(self, reason: str | None) -> None:
        """Leaves the verdict for the prolog."""

    def prolog_refused(self) -> bool: ...
    def reboot(self) -> None: ...


def is_widespread(affected: int, nodes: int, percent: int) -> bool:
    return affected >= nodes or (affected >= 2 and affected * 100 >= nodes * percent)


class Policy:
    def __init__(self, config: Config, history: History, scheduler: Scheduler) -> None:
        self._config, self._history, self._slurm = config, history, scheduler
        self._failing_since: dict[str, float] = {}
        self._counted: dict[str, tuple[float, bool]] = {}
        self._sound_since: float | None = None
        self._told: tuple[list[Result], bool] | None = None
        self._told_at = 0.0
        self._holds_place = False
        self._next_claim_at = 0.0
        self._jitter = random.Random(config["name"])
        # Why a node with a fault is still in service.
        self.withheld: list[Result] = []
        # A healthy node only renews its note, but for one look at its state when the agent starts.
        self.watchful = True

    @property
    def widespread(self) -> set[str]:
        return {check for check, (_, is_wide) in self._counted.items() if is_wide}

    def step(self, results: list[Result], now: float) -> None:
        """Raises Refusal when Slurm does not answer."""
        found = findings(results)
        failing = [result for result in found if result.level == "fail"]
        self._failing_since = {r.check: self._failing_since.get(r.check, now) for r in failing}
        self._counted = {check: count for check, count in self._counted.items() if check in self._failing_since}
        self.watchful = self.watchful or bool(failing)
        if not failing:
            self._give_up_place()
        try:
            drainable = failing if self._config["drain"] else []
            if faults := [r for r in drainable if r.check in OWN_CHECKS or self._is_local(r.check, now)]:
                self._keep_out(faults, found, now)
            else:
                self._give_up_place()
                if self.watchful:
                    self._let_back(results, now)
        except Refusal:
            if failing and self._config["drain"] and not self._holds_place:
                self.withheld = [Result("budget", "unknown", f"{NOT_DRAINED} Slurm does not answer", "check slurmctld")]
            raise
        self._tell(found + self.withheld, self._holds_place, now)

    def _tell(self, found: list[Result], claims: bool, now: float) -> bool:
        """True when this call stored the note. A note that Slurm refuses must not keep a node from being drained."""
        if (found, claims) == self._told and abs(now - self._told_at) < notes.HEARTBEAT_SECONDS:
            return False
        self._told = None
        try:
            is_stored = self._slurm.tell(notes.as_text(found, claims, now))
        except Refusal:
            return False
        self._told, self._told_at = (found, claims), now
        return is_stored

    def _is_local(self, check: str, now: float) -> bool:
        if now - self._failing_since[check] < max(SETTLE_SECONDS, self._config["interval"]):
            return False
        if now - self._counted.get(check, (-float("inf"), False))[0] >= RECOUNT_SECONDS:
            others, nodes = self._slurm.count(check)
            self._counted[check] = (now, is_widespread(others + 1, nodes, self._config["shared_percent"]))
        return not self._counted[check][1]

    def _is_ours(self, state: NodeState) -> bool:
        by_prolog = state.reason.startswith(budget.PROLOG_REASON) and self._slurm.prolog_refused()
        return "DRAIN" in state.states and (state.reason.startswith(HEALTH_REASON) or by_prolog)

    def _is_anothers(self, state: NodeState) -> bool:
        return bool(state.states & {"DRAIN", "FAIL", "DOWN"}) and not self._is_ours(state)

    def _keep_out(self, faults: list[Result], found: list[Result], now: float) -> None:
        self._sound_since = None
        text = f"{faults[0]} (and {len(faults) - 1} more)" if len(faults) > 1 else str(faults[0])
        state = self._slurm.state()
        if self._is_anothers(state):
            self._give_up_place()
            return
        if self._is_ours(state) or (self._holds_place and notes.read(state.extra).claims):
            self._drain(state, text)
        elif not self._claim_and_drain(text, found, now):
            return
        if new := sorted({f"{fault.check}:{fault.code}" for fault in faults} - self._history.open_faults()):
            self._history.add(now, "drain", new, "; ".join(map(str, faults))[:2000])
        may_reboot = len(self._history.recent("reboot", now)) < self._config["max_reboots"] and not self._struck_out()
        helps = all(fault.remedy == REBOOT for fault in faults) and self._is_ours(state)
        # A reboot that is not on record could repeat for ever.
        if may_reboot and helps and self._slurm.is_idle() and self._history.add(now, "reboot", [], str(faults[0])):
            self._slurm.reboot()

    def _claim_and_drain(self, text: str, found: list[Result], now: float) -> bool:
        """Claims first and counts afterwards. Of agents that race, the last to count sees every other's claim."""
        self._slurm.refuse_jobs(None)
        self._holds_place = False
        if now < self._next_claim_at:
            return False
        state, usage = self._count_budget()
        if usage.has_room and not self._is_anothers(state):
            self._told = None
            is_claimed = self._tell(found, True, now)
            if not is_claimed:
                # Without a note, the drain itself is the claim, and is taken back if it was one too many.
                if self._is_anothers(state := self._slurm.state()):
                    return False
                self._set_reason(state, text)
            state, usage = self._count_budget()
            if not is_claimed and not usage.has_room and self._is_ours(state):
                self._slurm.resume()
        if self._is_anothers(state):
            self._give_up_place()
            return False
        if usage.has_room:
            self._drain(state, text)
            return True
        # At different times, so that agents which stood in each other's way do not meet again.
        self._next_claim_at = now + max(PASS_SECONDS, usage.nodes / LISTINGS_PER_SECOND) * self._jitter.uniform(
            0.5, 1.5
        )
        cause = f"{NOT_DRAINED} the budget of drained nodes ({usage.allowed}) is spent"
        self.withheld = [Result("budget", "fail", cause, "drain it yourself, or raise health_max_drained")]
        return False

    def _count_budget(self) -> tuple[NodeState, budget.Usage]:
        state, census = self._slurm.census()
        return state, budget.usage(self._config["max_drained"], state, census)

    def _drain(self, state: NodeState, text: str) -> None:
        # Slurm drains a node whose prolog fails, so only a node with a place in the budget may turn jobs away.
        self._holds_place, self.withheld = True, []
        self._slurm.refuse_jobs(text)
        self._set_reason(state, text)

    def _give_up_place(self) -> None:
        self._slurm.refuse_jobs(None)
        self._holds_place, self._next_claim_at, self.withheld = False, 0.0, []

    def _let_back(self, results: list[Result], now: float) -> None:
        state = self._slurm.state()
        if not self._is_ours(state):
            if self._history.open_faults():
                self._history.add(now, "resume", [], "an administrator took the node over")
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
            self._slurm.resume()
            self._history.add(now, "resume", [], "the fault is shared" if self.widespread else "the checks pass")
            self._sound_since = None

    def _cause_is_gone(self, results: list[Result]) -> bool:
        """What drained the node must have been seen to pass. Unknown is not that."""
        unknown = {result.check for result in results if result.level == "unknown"}
        passed = {result.check for result in results if result.level == "pass"} - unknown
        # When the history has lost the cause, it may be any check.
        causes = {fault.partition(":")[0] for fault in self._history.open_faults()} or unknown
        unproven = (causes - passed) | self._failing_since.keys() | (unknown & {"agent"})
        return not unproven - {*self._config["skip"], *self.widespread}

    def _struck_out(self) -> bool:
        strikes = self._history.strikes()
        return self._config["drain"] and any(strikes[check] >= self._config["strikes"] for check in OWN_CHECKS)

    def _seconds_to_pass(self) -> int:
        keeps_failing = max(self._history.strikes().values(), default=0) >= self._config["strikes"]
        return PROBATION_SECONDS if keeps_failing and self._config["drain"] and not self.widespread else PASS_SECONDS

    def _set_reason(self, state: NodeState, text: str) -> None:
        reason = (HEALTH_REASON + " ".join(text.replace('"', "'").split()))[:200].strip()
        if state.reason != reason or "DRAIN" not in state.states:
            self._slurm.drain(reason)
