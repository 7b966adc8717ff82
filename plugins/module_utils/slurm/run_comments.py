"""Writes a comment into the accounting record of one run of a job. It lasts as long as that record."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from . import client
from .history import as_argument, moment


class Entry(NamedTuple):
    # As SLURM_JOB_ID has it. An array's last task has the array's own number.
    number: str
    job: str
    state: str
    start: int
    end: int
    comment: str


def entries(numbers: Collection[str]) -> list[Entry]:
    fields = ("JobIDRaw", "JobID", "State", "Start", "End", "SystemComment")
    rows = client.accounting_rows(fields, ["--allusers", "--allocations", f"--jobs={','.join(sorted(numbers))}"])
    return [
        Entry(number, job, state.partition(" ")[0], moment(start), moment(end), comment)
        for number, job, state, start, end, comment in rows
        if moment(start)
    ]


def write(entry: Entry, comment: str) -> None:
    """Without the times, Slurm would change the job's latest run."""
    times = [f"StartTime={as_argument(entry.start)}", f"EndTime={as_argument(entry.start + 1)}"]
    change = ["modify", "job", "where", f"JobID={entry.job}", *times, "set", f"SystemComment={comment}"]
    client.ask(["sacctmgr", "--immediate", "--quiet", *change], 60)
