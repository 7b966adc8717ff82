"""How the controller and a node talk: through the reason of the node's drain.

So repair needs no port and no key of its own, and whoever replaces the reason has also cancelled the order.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..scheduler import drains
from ..scheduler.interface import NodeState

# The steps that the node carries out. It reports `started`, and then `done` or `failed`.
NODE_STEPS = ("evidence", "reset", "reboot", "test")
ASKED, STARTED, DONE, FAILED = "asked", "started", "done", "failed"
TEXT_LENGTH = 135
# Slurm may append words of its own.
_ORDER = re.compile(rf"{drains.REPAIR}([a-z-]+)(?: ({ASKED}|{STARTED}|{DONE}|{FAILED}))?: (.*) \(order (\d+)\)")


class Order(NamedTuple):
    step: str
    # Empty for a step of the controller's.
    progress: str
    text: str
    number: int

    @property
    def reason(self) -> str:
        heading, text = f"{self.step} {self.progress}".strip(), self.text[:TEXT_LENGTH].strip() or "-"
        return drains.make_reason(drains.REPAIR, f"{heading}: {text} (order {self.number})")


def is_in_repair(state: NodeState) -> bool:
    return state.fenced and state.reason.startswith(drains.REPAIR)


def read(state: NodeState) -> Order | None:
    found = _ORDER.match(state.reason) if state.fenced else None
    return Order(found[1], found[2] or "", found[3], int(found[4])) if found else None
