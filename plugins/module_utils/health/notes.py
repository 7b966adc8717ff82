"""An agent's note, which the other agents and `status` read. Slurm keeps it in the node's Extra field."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..verdicts import Result
from .needs import Need

MARK = "railyard-health"
CLAIM = "budget:claim"
SEEN = "seen:"
NEEDS, VERSIONS = "needs:", "versions:"
HEARTBEAT_SECONDS = 600


class Note(NamedTuple):
    # Each as CHECK:LEVEL.
    checks: tuple[str, ...] = ()
    worst_finding: str = ""
    # The node holds, or is taking, a place in the budget of drained nodes.
    claims: bool = False
    written_at: int = 0
    need: Need | None = None
    # Equal on nodes of one kind, and a digest of that node's firmware versions.
    firmware: tuple[str, str] | None = None


def as_text(found: list[Result], claims: bool, now: float, need: Need | None = None, firmware: str = "") -> str:
    words = [f"{SEEN}{now:.0f}", *dict.fromkeys(f"{result.check}:{result.level}" for result in found)]
    if need:
        lost = "+".join(map(str, need.lost_gpus))
        words.insert(1, f"{NEEDS}{need.step}/{re.sub(r'[^A-Za-z0-9]+', '-', need.fault)}/{lost}")
    if firmware:
        words.insert(1, VERSIONS + firmware)
    if claims:
        words.insert(0, CLAIM)
    return re.sub(r'["|=\s]+', " ", f"{MARK} {','.join(words)} {found[0] if found else ''}")[:400].strip()


def read(note: str) -> Note:
    mark, listed, text = [*note.split(" ", 2), "", ""][:3]
    if mark != MARK:
        return Note()
    words, seen = listed.split(","), re.search(rf"{SEEN}(\d+)", listed)
    checks = tuple(word for word in words if word != CLAIM and not word.startswith((SEEN, NEEDS, VERSIONS)))
    needs = re.search(rf"{NEEDS}([a-z-]+)/([\w-]+)/([\d+]*)", listed)
    need = Need(needs[1], needs[2], tuple(map(int, re.findall(r"\d+", needs[3])))) if needs else None
    versions = re.search(rf"{VERSIONS}(\w+)/(\w+)", listed)
    firmware = (versions[1], versions[2]) if versions else None
    return Note(checks, text, CLAIM in words, int(seen[1]) if seen else 0, need, firmware)


def is_foreign(note: str) -> bool:
    """Whether the site uses the field for something of its own."""
    return bool(note) and not note.startswith(MARK)


def lacks_agent(note: str, now: float) -> bool:
    return not is_foreign(note) and now - read(note).written_at > 3 * HEARTBEAT_SECONDS
