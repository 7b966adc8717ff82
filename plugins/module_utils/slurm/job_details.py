"""All that Slurm shows this user of one job: its runs with their steps, and its place in the queue."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import programs
from ..errors import Refusal
from . import client, hostlist
from .client import moment
from .history import DAY, gpus_in

JOB_ID = re.compile(r"[0-9]{1,10}([_+][0-9]{1,10})?")
FIELDS = (
    *("JobID", "JobIDRaw", "User", "UID", "State", "Submit", "Start", "End", "ElapsedRaw", "ExitCode", "NodeList"),
    *("FailedNode", "AllocTRES", "TimelimitRaw", "TotalCPU", "TRESUsageInTot", "MaxRSSNode", "MaxRSSTask"),
    *("DBIndex", "SystemComment", "JobName", "WorkDir"),
)
# Slurm 23.11 lacks these.
LATER_FIELDS = ("StdOut", "StdErr")
UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


class Step(NamedTuple):
    name: str
    state: str
    nodes: str
    # The sum of its tasks' peaks, and the task with the highest.
    memory_bytes: int = 0
    largest_node: str = ""
    largest_task: int | None = None
    cpu_seconds: float = 0


@dataclass
class Record:
    """One run of a job, or of one task of an array."""

    job: str
    state: str
    # What the job's own processes see as SLURM_JOB_ID.
    number: str = ""
    name: str = ""
    user: str = ""
    uid: int = -1
    cancelled_by: int | None = None
    submitted: int = 0
    start: int = 0
    end: int = 0
    seconds: int = 0
    limit_minutes: int = 0
    exit_status: int = 0
    signal: int = 0
    nodes: Sequence[str] = ()
    failed_node: str = ""
    gpus: int = 0
    cpus: int = 0
    memory_bytes: int = 0
    cpu_seconds: float = 0
    # The database's own key for this record, and the comments of all the job's records, one to a line.
    key: str = ""
    system_comment: str = ""
    output_files: Sequence[str] = ()
    steps: list[Step] = field(default_factory=list)


class Queued(NamedTuple):
    job: str
    state: str
    user: str
    # For a job that waits, Slurm's guess, or 0.
    start: int
    dependency: str
    reason: str


def records(job: str) -> list[Record]:
    known = client.ask(["sacct", "--helpformat"]).split()
    fields = [*FIELDS, *(name for name in LATER_FIELDS if name in known)]
    rows = client.accounting_rows(fields, [f"--jobs={job}"])
    return parse_records([dict(zip(fields, row, strict=True)) for row in rows])


def parse_records(rows: Sequence[dict[str, str]]) -> list[Record]:
    """A run's steps follow it. Each job's runs come in order of time."""
    found: list[Record] = []
    for row in rows:
        job, _, step = row["JobID"].partition(".")
        if not step:
            found.append(_record(row))
        elif found and found[-1].job == job:
            usage, task = row["TRESUsageInTot"], row["MaxRSSTask"]
            largest = (row["MaxRSSNode"], int(task) if task.isdecimal() else None)
            state = row["State"].partition(" ")[0]
            found[-1].steps.append(Step(step, state, row["NodeList"], _amount(usage, "mem"), *largest))
    by_job: dict[str, list[Record]] = {}
    for record in sorted(found, key=lambda each: each.submitted):
        runs = by_job.setdefault(record.job, [])
        # Slurm uses a number again after a wrap or a loss of its state. A requeue is submitted when the run ends.
        if runs and (runs[-1].uid != record.uid or 0 < runs[-1].end < record.submitted - DAY):
            runs.clear()
        runs.append(record)
    for runs in by_job.values():
        comments = "\n".join(record.system_comment for record in runs)
        for record in runs:
            record.system_comment = comments
    return [record for runs in by_job.values() for record in runs]


def _record(row: dict[str, str]) -> Record:
    state, _, by = row["State"].partition(" by ")
    status, _, signal = row["ExitCode"].partition(":")
    nodes = [] if row["NodeList"].startswith("None") else hostlist.expand(row["NodeList"])
    patterns = [
        row.get("StdErr", ""),
        row.get("StdOut") or ("slurm-%A_%a.out" if "_" in row["JobID"] else "slurm-%j.out"),
    ]
    return Record(
        job=row["JobID"],
        state=state,
        number=row["JobIDRaw"],
        name=row["JobName"],
        user=row["User"],
        uid=int(row["UID"]) if row["UID"].isdecimal() else -1,
        cancelled_by=int(by) if by.isdecimal() else None,
        submitted=moment(row["Submit"]),
        start=moment(row["Start"]) if nodes else 0,
        end=moment(row["End"]),
        seconds=moment(row["ElapsedRaw"]),
        limit_minutes=moment(row["TimelimitRaw"]),
        exit_status=moment(status),
        signal=moment(signal),
        nodes=nodes,
        failed_node=row["FailedNode"],
        gpus=gpus_in(row["AllocTRES"]),
        cpus=_amount(row["AllocTRES"], "cpu"),
        memory_bytes=_amount(row["AllocTRES"], "mem"),
        cpu_seconds=seconds_in(row["TotalCPU"]),
        key=row["DBIndex"],
        system_comment=row["SystemComment"],
        output_files=list(dict.fromkeys(_file_name(pattern, row, nodes) for pattern in patterns if pattern)),
    )


def _amount(resources: str, name: str) -> int:
    found = re.search(rf"(?:^|,){name}=(\d+(?:\.\d+)?)([KMGT]?)(?:,|$)", resources)
    return int(float(found[1]) * UNITS[found[2]]) if found else 0


def seconds_in(shown: str) -> float:
    """Reads [DAYS-][HOURS:]MINUTES:SECONDS."""
    found = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)", shown)
    parts = zip(found.groups(), (DAY, 3600, 60, 1), strict=True) if found else ()
    return sum(float(part or 0) * unit for part, unit in parts)


def _file_name(pattern: str, row: dict[str, str], nodes: Sequence[str]) -> str:
    array, _, task = row["JobID"].partition("_")
    numbers = {"j": row["JobIDRaw"], "J": row["JobIDRaw"], "A": array, "a": task or "4294967294", "n": "0", "t": "0"}
    texts = {"%": "%", "x": row["JobName"], "u": row["User"], "N": nodes[0] if nodes else "", "s": "batch"}

    def value(found: re.Match[str]) -> str:
        return numbers[found[2]].zfill(int(found[1] or 0)) if found[2] in numbers else texts.get(found[2], found[0])

    return os.path.join(row["WorkDir"], re.sub(r"%([0-9]{0,2})(.)", value, pattern))


def queued(job: str) -> list[Queued]:
    """Empty once the controller has forgotten the job. The tasks of an array that wait together have one row."""
    columns = "JobArrayID:|,State:|,UserName:|,StartTime:|,Dependency:|,Reason:"
    try:
        shown = client.ask(["squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={columns}"], 60)
    except Refusal as error:
        if "Invalid job id" in str(error):
            return []
        raise
    rows = (line.strip().split("|", 5) for line in shown.splitlines() if line.count("|") >= 5)
    return [
        Queued(name, state, user, moment(start), dependency.replace("(null)", ""), reason)
        for name, state, user, start, dependency, reason in rows
    ]


def live_steps(record: Record) -> list[Step]:
    """Accounting learns what a step used only when it ends. Slurm tells this to the job's owner alone."""
    argv = ["sstat", "--allsteps", "--noheader", "--parsable2", "--noconvert", f"--jobs={record.number}"]
    shown = programs.run([*argv, "--format=JobID,TRESUsageInTot"], 20, client.environment()).stdout
    return [
        Step(name, "RUNNING", "", _amount(usage, "mem"), cpu_seconds=seconds_in(cpu))
        for name, usage, cpu in re.findall(r"^[^.|]+\.(\w+)\|(cpu=([\d:.-]+).*)", shown, re.MULTILINE)
    ]


def beside_the_job(record: Record, argv: Sequence[str]) -> list[str]:
    """The command that runs a program once on each of the job's nodes, without taking anything from the job."""
    count = len(record.nodes)
    step = [f"--jobid={record.number}", f"--nodes={count}", f"--ntasks={count}", "--ntasks-per-node=1"]
    options = ["--overlap", "--cpus-per-task=1", "--gres=none", "--cpu-bind=none", "--mpi=none", "--no-kill"]
    options += ["--kill-on-bad-exit=0", "--wait=0", "--chdir=/", "--input=none", "--quiet"]
    return ["srun", "--job-name=railyard-job", *step, *options, *argv]
