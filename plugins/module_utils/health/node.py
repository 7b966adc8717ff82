"""This node in Slurm."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..slurm import commands
from ..slurm.commands import NodeState
from . import budget, notes

RUN = Path("/run/railyard-health")
# The prolog fails while the first exists, and then creates the second.
REFUSAL, REFUSED = RUN / "refuse-jobs", RUN / "prolog-refused"
# The time that Slurm is given to drain a node after its prolog failed.
PROLOG_DRAIN_SECONDS = 60


class Node:
    def __init__(self, name: str, timeout: int = 20) -> None:
        self._name, self._timeout = name, timeout

    def state(self) -> NodeState:
        state = self._show("node", self._name)[self._name]
        # Left behind, the mark would claim the next prolog error, which may be that of the site's own script.
        with suppress(OSError):
            if "DRAIN" not in state.states and time.time() - REFUSED.stat().st_mtime > PROLOG_DRAIN_SECONDS:
                REFUSED.unlink()
        return state

    def count(self, check: str) -> tuple[int, int]:
        states = self._show("nodes")
        # A GPU node's peers are GPU nodes: a fault on all of them is shared, however many others there are.
        has_gpus = bool(states[self._name].gpus)
        peers = {name: state for name, state in states.items() if bool(state.gpus) == has_gpus and state.answers}
        others = (notes.read(state.extra) for name, state in peers.items() if name != self._name)
        return sum(f"{check}:fail" in note.checks for note in others), len(peers)

    def census(self) -> tuple[NodeState, Counter[budget.Standing]]:
        states = self._show("nodes")
        return states[self._name], Counter(map(budget.standing, states.values()))

    def tell(self, note: str) -> bool:
        present = self.state().extra
        if notes.is_foreign(present):
            return False
        if present != note:
            self._update(f"Extra={note}")
        return True

    def drain(self, reason: str) -> None:
        self._update("State=DRAIN", f"Reason={reason}")
        _remove(REFUSED)

    def resume(self) -> None:
        self._update("State=RESUME")
        _remove(REFUSED)

    def is_idle(self) -> bool:
        return not self._ask("squeue", "--all", "--noheader", f"--nodelist={self._name}", "--format=%i").strip()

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

    def _show(self, *what: str) -> dict[str, NodeState]:
        states = commands.parse_nodes(self._ask("scontrol", "--all", "show", *what))
        if self._name not in states:
            raise Refusal(f"Slurm has no node {self._name}. Run site.yml.")
        return states

    def _update(self, *settings: str) -> None:
        self._ask("scontrol", "update", f"NodeName={self._name}", *settings)

    def _ask(self, *argv: str) -> str:
        return programs.output_of(argv, self._timeout, commands.environment())


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
