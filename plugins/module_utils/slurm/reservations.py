"""Slurm's reservations."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from . import commands, hostlist


class SlurmReservation(NamedTuple):
    name: str
    start: float
    end: float
    nodes: list[str]
    flags: frozenset[str]


def parse(shown: str) -> list[SlurmReservation]:
    """Reads `scontrol --oneliner show reservations`."""

    def field(key: str, line: str) -> str:
        found = re.search(rf"(?:^| ){key}=(\S*)", line)
        return found[1] if found and found[1] != "(null)" else ""

    return [
        SlurmReservation(
            name=field("ReservationName", line),
            start=commands.seconds_of(field("StartTime", line)),
            end=commands.seconds_of(field("EndTime", line)),
            nodes=hostlist.expand(field("Nodes", line)),
            flags=frozenset(field("Flags", line).split(",")),
        )
        for line in shown.splitlines()
        if line.startswith("ReservationName=")
    ]


def read(timeout: float = commands.ANSWER_SECONDS) -> list[SlurmReservation]:
    return parse(commands.ask(["scontrol", "--oneliner", "show", "reservations"], timeout))


def keep_for_root(name: str, nodes: Sequence[str], start: str, minutes: int) -> None:
    """Makes a maintenance reservation, on all nodes if none is named. Jobs that already run go on."""
    settings = [f"ReservationName={name}", f"Nodes={','.join(nodes) or 'ALL'}", "Users=root", "Flags=MAINT,IGNORE_JOBS"]
    commands.ask(["scontrol", "create", "reservation", *settings, f"StartTime={start}", f"Duration={minutes}"])


def move(name: str, start: str | None, minutes: int) -> None:
    """Slurm refuses to be given the start of one that has begun."""
    settings = [f"StartTime={start}"] if start else []
    commands.ask(["scontrol", "update", f"ReservationName={name}", *settings, f"Duration={minutes}"])


def delete(name: str) -> None:
    commands.ask(["scontrol", "delete", f"ReservationName={name}"])
