"""An agent's note, which the other agents and `status` read. Slurm keeps it in the node's Extra field."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..verdicts import Result

MARK = "railyard-health"
CLAIM = "budget:claim"
SEEN = "seen:"
HEARTBEAT_SECONDS = 600


class Note(NamedTuple):
    # Each as CHECK:LEVEL.
    checks: tuple[str, ...] = ()
    worst_finding: str = ""
    # The node holds, or is taking, a place in the budget of drained nodes.
    claims: bool = False
    written_at: int = 0


def as_text(found: list[Result], claims: bool, now: float) -> str:
    words = [f"{SEEN}{now:.0f}", *dict.fromkeys(f"{result.check}:{result.level}" for result in found)]
    if claims:
        words.insert(0, CLAIM)
    return re.sub(r'["|=\s]+', " ", f"{MARK} {','.join(words)} {found[0] if found else ''}")[:400].strip()


def read(note: str) -> Note:
    mark, listed, text = [*note.split(" ", 2), "", ""][:3]
    if mark != MARK:
        return Note()
    words, seen = listed.split(","), re.search(rf"{SEEN}(\d+)", listed)
    checks = tuple(word for word in words if word != CLAIM and not word.startswith(SEEN))
    return Note(checks, text, CLAIM in words, int(seen[1]) if seen else 0)


def is_foreign(note: str) -> bool:
    """Whether the site uses the field for something of its own."""
    return bool(note) and not note.startswith(MARK)


def lacks_agent(note: str, now: float) -> bool:
    return not is_foreign(note) and now - read(note).written_at > 3 * HEARTBEAT_SECONDS
