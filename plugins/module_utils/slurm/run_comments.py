"""The comment in a job's accounting records. It lasts as long as they do."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from . import client


class Entry(NamedTuple):
    """The record of one run."""

    # The database's own key for it.
    key: str
    # As SLURM_JOB_ID has it. An array's last task has the array's own number.
    number: str
    job: str
    state: str
    # 0 for what has not happened yet.
    start: int
    end: int
    comment: str


def entries(jobs: Collection[str]) -> list[Entry]:
    """Each job's are in order of time."""
    fields = ("Submit", "DBIndex", "JobIDRaw", "JobID", "State", "Start", "End", "SystemComment")
    rows = client.accounting_rows(fields, ["--allusers", "--allocations", f"--jobs={','.join(sorted(jobs))}"])
    return [
        Entry(key, number, job, state.partition(" ")[0], client.moment(start), client.moment(end), comment)
        for _, key, number, job, state, start, end, comment in sorted(rows, key=lambda row: client.moment(row[0]))
    ]


def write(job: str, comment: str) -> None:
    """Slurm lets only the record of the job's latest run be changed."""
    change = ["modify", "job", "where", f"JobID={job}", "set", f"SystemComment={comment}"]
    client.ask(["sacctmgr", "--immediate", "--quiet", *change], 60)
