"""From a node's results to what is done about them. Slurm is behind `Scheduler`, so this is tested without it."""

from __future__ import annotations

from typing import Protocol

from ..slurm.commands import HEALTH_REASON, NodeState
from .checks import Config
from .history import History
from .verdicts import REBOOT, Result, findings

# A fault of these is this node's alone. Any other may be the storage's, the fabric's, the room's or an update's.
OWN_CHECKS = frozenset(("xid", "gpus", "memory", "nvlink", "pcie"))
# A shared fault is told to the other nodes, and acted on when they have had the time to tell of theirs.
SETTLE_SECONDS = 10
RECOUNT_SECONDS = 60
PASS_SECONDS = 10
PROLOG_REASON = "Prolog error"


class Scheduler(Protocol):
    def state(self) -> NodeState: ...

    def count(self, check: str) -> tuple[int, int]:
        """How many other nodes tell of this check failing, and how many nodes there are."""

    def tell(self, results: list[Result]) -> None: ...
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
        self._told: list[Result] | None = None
        # A healthy node asks Slurm nothing, but for once when the agent starts.
        self.watchful = True

    @property
    def widespread(self) -> set[str]:
        return {check for check, (_, is_wide) in self._counted.items() if is_wide}

    def step(self, results: list[Result], now: float) -> None:
        found = findings(results)
        failing = [result for result in found if result.level == "fail"]
        self._failing_since = {r.check: self._failing_since.get(r.check, now) for r in failing}
        self._counted = {check: count for check, count in self._counted.items() if check in self._failing_since}
        self.watchful = self.watchful or bool(failing)
        own = [result for result in failing if result.check in OWN_CHECKS]
        if own and self._config["drain"]:
            self._slurm.refuse_jobs(str(own[0]))
        if found != self._told:
            self._slurm.tell(found)
            self._told = found
        faults = [r for r in failing if r in own or self._is_local(r.check, now)] if self._config["drain"] else []
        self._slurm.refuse_jobs(str(faults[0]) if faults else None)
        if faults:
            self._keep_out(faults, now)
        elif self.watchful:
            self._let_back(results, now)

    def _is_local(self, check: str, now: float) -> bool:
        if now - self._failing_since[check] < max(SETTLE_SECONDS, self._config["interval"]):
            return False
        if now - self._counted.get(check, (-float("inf"), False))[0] >= RECOUNT_SECONDS:
            others, nodes = self._slurm.count(check)
            self._counted[check] = (now, is_widespread(others + 1, nodes, self._config["shared_percent"]))
        return not self._counted[check][1]

    def _is_ours(self, state: NodeState) -> bool:
        by_prolog = state.reason.startswith(PROLOG_REASON) and self._slurm.prolog_refused()
        return "DRAIN" in state.states and (state.reason.startswith(HEALTH_REASON) or by_prolog)

    def _keep_out(self, faults: list[Result], now: float) -> None:
        self._sound_since = None
        state = self._slurm.state()
        if state.states & {"DRAIN", "FAIL", "DOWN"} and not self._is_ours(state):
            return
        more = f" (and {len(faults) - 1} more)" * (len(faults) > 1)
        if new := sorted({f"{fault.check}:{fault.code}" for fault in faults} - self._history.open_faults()):
            self._history.add(now, "drain", new, "; ".join(map(str, faults))[:2000])
        self._set_reason(state, f"{faults[0]}{more}")
        may_reboot = len(self._history.recent("reboot", now)) < self._config["max_reboots"] and not self._struck_out()
        helps = all(fault.remedy == REBOOT for fault in faults) and self._is_ours(state)
        # A reboot that is not on record could repeat for ever.
        if may_reboot and helps and self._slurm.is_idle() and self._history.add(now, "reboot", [], str(faults[0])):
            self._slurm.reboot()

    def _let_back(self, results: list[Result], now: float) -> None:
        state, open_faults = self._slurm.state(), self._history.open_faults()
        if not self._is_ours(state):
            if open_faults:
                self._history.add(now, "resume", [], "an administrator took the node over")
            self.watchful = bool(self._failing_since)
            return
        # What drained it must have been seen to pass. Unknown is not that.
        passed = {r.check for r in results if r.level == "pass"} - {r.check for r in results if r.level == "unknown"}
        excused = {*self._config["skip"], *self.widespread}
        unproven = {fault.partition(":")[0] for fault in open_faults} - passed - excused
        if self._config["drain"] and (unproven or self._failing_since.keys() - excused):
            self._sound_since = None
        elif self._struck_out() and not self.widespread:
            self._set_reason(
                state, "it keeps failing: see `railyard-health history`, repair it, `railyard-health clear`"
            )
            self.watchful = False
        elif self._sound_since is None:
            self._sound_since = now
        elif now - self._sound_since >= PASS_SECONDS:
            self._slurm.resume()
            self._history.add(now, "resume", [], "the fault is shared" if self.widespread else "the checks pass")
            self._sound_since = None

    def _struck_out(self) -> bool:
        return self._config["drain"] and self._history.strikes() >= self._config["strikes"]

    def _set_reason(self, state: NodeState, text: str) -> None:
        reason = (HEALTH_REASON + " ".join(text.replace('"', "'").split()))[:200].strip()
        if state.reason != reason or "DRAIN" not in state.states:
            self._slurm.drain(reason)
