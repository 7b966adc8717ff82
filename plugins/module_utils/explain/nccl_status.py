"""Reads the answer of NCCL's status service, RAS: JSON from version 2.28.7, and text before."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_PROCESS = re.compile(r"[Pp]rocess (\d{1,9}) on node (\S+)")


class Suspect(NamedTuple):
    host: str
    pid: int
    # It does not answer NCCL at all. Otherwise it has launched fewer collectives than the others.
    is_silent: bool


class Status(NamedTuple):
    # Equal in two answers when no rank has launched a collective between them. Empty when the answer has no counts.
    counts: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()


def parse(answer: str) -> Status:
    if not answer.lstrip().startswith("{"):
        return _from_text(answer)
    try:
        return _from_json(json.loads(answer)["communicators"])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return Status()


def _from_json(communicators: list[dict[str, Any]]) -> Status:
    counts, suspects = [], []
    for communicator in communicators:
        ranks = communicator["ranks"]
        totals = [sum(map(int, rank["collective_counts"].values())) for rank in ranks]
        counts.append(f"{communicator.get('hash')} {totals}")
        most = max(totals, default=0)
        behind = [rank for rank, total in zip(ranks, totals, strict=True) if total < most]
        suspects += [Suspect(str(rank["host"]), int(rank["pid"]), False) for rank in behind]
        suspects += [
            Suspect(str(rank["host"]), int(rank["pid"]), True) for rank in communicator.get("missing_ranks", [])
        ]
    return Status(tuple(counts), tuple(dict.fromkeys(suspects)))


def _from_text(answer: str) -> Status:
    counts, suspects = [], []
    for block in re.split(r"^(?=(?:#\S+ \(\w+\) )?[A-Z]{4,}$)", answer, flags=re.MULTILINE):
        kind = block.partition("\n")[0].rpartition(" ")[2]
        if kind in ("INCOMPLETE", "DEAD"):
            suspects += [Suspect(host, int(pid), True) for pid, host in _PROCESS.findall(block)]
        elif kind == "MISMATCH":
            groups = list(re.finditer(r"^.*(?:launched up to operation (\d{1,18})|not launched any).*", block, re.M))
            counts += [group[0] for group in groups]
            most = max((int(group[1] or 0) for group in groups), default=0)
            for group, end in zip(groups, [*(each.start() for each in groups[1:]), len(block)], strict=False):
                if int(group[1] or 0) < most:
                    members = _PROCESS.findall(block, group.start(), end)
                    suspects += [Suspect(host, int(pid), False) for pid, host in members]
    return Status(tuple(counts), tuple(dict.fromkeys(suspects)))
