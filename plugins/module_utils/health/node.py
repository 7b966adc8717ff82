"""The agent's own node: its entry in the scheduler, the files that its prolog reads, and its reboot."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..scheduler.interface import NodeState, Scheduler
from . import budget, notes

RUN = Path("/run/railyard-health")
# The prolog fails while this file exists.
REFUSAL = RUN / "refuse-jobs"
# The prolog creates this file when it has failed for that reason.
REFUSED = RUN / "prolog-refused"
# The time that the scheduler is given to drain a node after its prolog failed.
PROLOG_DRAIN_SECONDS = 60


class LocalNode:
    """Implements policy.Node, which describes the methods."""

    def __init__(self, name: str, scheduler: Scheduler) -> None:
        self._name, self._scheduler = name, scheduler

    def state(self) -> NodeState:
        state = self._known(self._scheduler.node(self._name))
        # If the file stayed, the agent would take the next prolog error for its own, even one of the site's script.
        with suppress(OSError):
            if not state.fenced and time.time() - REFUSED.stat().st_mtime > PROLOG_DRAIN_SECONDS:
                REFUSED.unlink()
        return state

    def count_failing_peers(self, check: str) -> tuple[int, int]:
        states = self._scheduler.nodes()
        # A GPU node's peers are GPU nodes: a fault on all of them is shared, however many others there are.
        has_gpus = bool(self._known(states.get(self._name)).gpus)
        peers = {name: state for name, state in states.items() if bool(state.gpus) == has_gpus and state.answers}
        others = (notes.read(state.note) for name, state in peers.items() if name != self._name)
        return sum(f"{check}:fail" in note.checks for note in others), len(peers)

    def census(self) -> tuple[NodeState, Counter[budget.Standing]]:
        states = self._scheduler.nodes()
        return self._known(states.get(self._name)), Counter(map(budget.standing, states.values()))

    def publish_note(self, note: str) -> bool:
        present = self.state().note
        if notes.is_foreign(present):
            return False
        if present != note:
            self._scheduler.set_note(self._name, note)
        return True

    def drain(self, reason: str) -> None:
        self._scheduler.fence([self._name], reason)
        _remove(REFUSED)

    def resume(self) -> None:
        self._scheduler.release([self._name])
        _remove(REFUSED)

    def is_idle(self) -> bool:
        return not self._scheduler.jobs_on(self._name)

    def refuse_jobs(self, reason: str | None) -> None:
        if reason is None:
            _remove(REFUSAL)
            return
        # The prolog only tests that the file exists, and a full file system still takes an empty one.
        with suppress(OSError):
            REFUSAL.write_text(f"{reason}\n")

    def prolog_refused(self) -> bool:
        return REFUSED.exists()

    def reboot(self) -> None:
        programs.output_of(["systemctl", "reboot"])
        raise SystemExit

    def _known(self, state: NodeState | None) -> NodeState:
        if state is None:
            raise Refusal(f"The scheduler has no node {self._name}. Run site.yml.")
        return state


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
