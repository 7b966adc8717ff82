"""Turns the outages that Slurm recorded into incidents, each with a cause."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..scheduler import drains
from ..slurm.history import Outage

# Slurm closes one outage and opens the next whenever a node's state changes, as at a reboot.
GAP_SECONDS = 60
# Slurm records a drain only when the node's last job has ended, which can be days after the fault.
LONGEST_DRAINING_SECONDS = 14 * 86400
FAULT_PREFIXES = (drains.HEALTH, drains.REPAIR, drains.ACCEPT)
PLANNED = re.compile(
    r"^railyard \w+: |maint|upgrad|updat|patch|planned|schedul|deploy|install|provision|decommis"
    r"|^reboot|power(ed)? ?(down|sav)",
    re.IGNORECASE,
)
# Slurm marks a node that it has switched off with ~ or %.
PLANNED_STATES = re.compile(r"^(FUTR|MAINT)|^IDLE.*[~%]")
NO_REASON = "no reason given"


class Incident(NamedTuple):
    """One node's unbroken time out of service."""

    node: str
    start: int
    # 0 while it lasts.
    end: int
    gpus: int
    is_fault: bool
    reason: str

    @property
    def cause(self) -> str:
        """The reason without what differs from one node to the next."""
        if xid := re.search(r"\bS?Xid \d+( \([^)]*\))?", self.reason):
            return xid[0]
        text = re.sub(r"^railyard \w+: (\w[\w-]*( (asked|started|done|failed))?: )?", "", self.reason)
        text = re.sub(r" \((order \d+|and \d+ more)\)| ?\[[^\]]*@[^\]]*\]", "", text)
        text = re.sub(r"\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}(\.\d)?\b", "N", text).replace(self.node, "NODE")
        return re.sub(r"(?<![^\W_])\d+", "N", text).strip()[:80] or NO_REASON


class KnownFault(NamedTuple):
    """From Railyard's own records. Slurm keeps only an outage's last reason."""

    time: float
    text: str


def is_fault(outage: Outage) -> bool:
    if outage.reason.startswith(FAULT_PREFIXES):
        return True
    return not (PLANNED.search(outage.reason) or PLANNED_STATES.search(outage.state))


def from_outages(outages: Iterable[Outage], known: Mapping[str, Sequence[KnownFault]]) -> dict[str, list[Incident]]:
    """Each node's incidents in order of time. They do not overlap."""
    by_node: defaultdict[str, list[Incident]] = defaultdict(list)
    for outage in sorted(outages, key=lambda each: (each.start, each.end == 0, each.end)):
        listed = by_node[outage.node]
        new = Incident(outage.node, outage.start, outage.end, outage.gpus, is_fault(outage), outage.reason)
        if not listed or (listed[-1].end and new.start > listed[-1].end + GAP_SECONDS):
            listed.append(new)
        elif _continues(listed[-1], new):
            last = listed[-1]
            end = 0 if 0 in (last.end, new.end) else max(last.end, new.end)
            listed[-1] = last._replace(end=end, gpus=max(last.gpus, new.gpus))
        else:
            listed[-1] = listed[-1]._replace(end=min(listed[-1].end or new.start, new.start))
            listed.append(new)
    return {node: _with_first_reasons(listed, known.get(node, ())) for node, listed in by_node.items()}


def _continues(last: Incident, new: Incident) -> bool:
    """A node that falls silent during planned work is only rebooting. A repaired node that becomes a spare is sound."""
    if last.is_fault:
        return not new.reason.startswith(drains.SPARE)
    return not new.reason.startswith(FAULT_PREFIXES)


def _with_first_reasons(incidents: list[Incident], known: Sequence[KnownFault]) -> list[Incident]:
    result: list[Incident] = []
    for incident in incidents:
        since = result[-1].end if result else incident.start - LONGEST_DRAINING_SECONDS
        first = min((each for each in known if since <= each.time <= incident.start + GAP_SECONDS), default=None)
        is_railyards = incident.reason.startswith((drains.HEALTH, drains.REPAIR, drains.SPARE))
        result.append(incident._replace(is_fault=True, reason=first.text) if first and is_railyards else incident)
    return result
