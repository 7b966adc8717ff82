"""This node in Slurm. Its findings go into its Extra field, where the other nodes and `status` read them."""

from __future__ import annotations

import re
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..slurm import commands
from ..slurm.commands import NodeState
from ..store import write_atomically
from .verdicts import Result

RUN = Path("/run/railyard-health")
# The prolog fails while the first exists, and then creates the second.
REFUSAL, REFUSED = RUN / "refuse-jobs", RUN / "prolog-refused"
MARK = "railyard-health"


def as_note(results: list[Result]) -> str:
    checks = ",".join(dict.fromkeys(f"{result.check}:{result.level}" for result in results))
    return re.sub(r'["|=\s]+', " ", f"{MARK} {checks} {results[0]}")[:300].strip() if results else ""


def read_note(note: str) -> tuple[list[str], str]:
    """Returns each CHECK:LEVEL, and the worst finding."""
    mark, checks, text = [*note.split(" ", 2), "", ""][:3]
    return (checks.split(","), text) if mark == MARK else ([], "")


class Node:
    def __init__(self, name: str) -> None:
        self._name = name

    def state(self) -> NodeState:
        states = commands.parse_nodes(self._ask("scontrol", "--all", "show", "node", self._name))
        if self._name not in states:
            raise Refusal(f"Slurm has no node {self._name}. Run site.yml.")
        return states[self._name]

    def count(self, check: str) -> tuple[int, int]:
        states = commands.node_states()
        # A GPU node's peers are GPU nodes: a fault on all of them is shared, however many others there are.
        peers = {name: state for name, state in states.items() if bool(state.gpus) == bool(states[self._name].gpus)}
        notes = (read_note(state.extra)[0] for name, state in peers.items() if name != self._name and state.answers)
        return sum(f"{check}:fail" in note for note in notes), sum(state.answers for state in peers.values())

    def tell(self, results: list[Result]) -> None:
        present, note = self.state().extra, as_note(results)
        if present != note and (not present or present.startswith(MARK)):
            self._update(f"Extra={note}")

    def drain(self, reason: str) -> None:
        self._update("State=DRAIN", f"Reason={reason}")
        REFUSED.unlink(missing_ok=True)

    def resume(self) -> None:
        self._update("State=RESUME")
        REFUSED.unlink(missing_ok=True)

    def is_idle(self) -> bool:
        return not self._ask("squeue", "--all", "--noheader", f"--nodelist={self._name}", "--format=%i").strip()

    def refuse_jobs(self, reason: str | None) -> None:
        if reason is None:
            REFUSAL.unlink(missing_ok=True)
        elif not REFUSAL.exists():
            write_atomically(REFUSAL, f"{reason}\n".encode(), 0o644)

    def prolog_refused(self) -> bool:
        return REFUSED.exists()

    def reboot(self) -> None:
        programs.output_of(["systemctl", "reboot"])
        raise SystemExit

    def _update(self, *settings: str) -> None:
        self._ask("scontrol", "update", f"NodeName={self._name}", *settings)

    def _ask(self, *argv: str) -> str:
        return programs.output_of(argv, 20, commands.environment())
