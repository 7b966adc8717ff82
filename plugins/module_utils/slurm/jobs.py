"""Reads single jobs from Slurm, and changes those that a fault has hit."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from ..errors import Refusal
from . import commands, hostlist
from .history import gpus_in

# No field holds text that a user chooses, so no user can forge a row.
FIELDS = (
    *("JobArrayID", "UserName", "State", "NodeList", "tres-alloc"),
    *("RestartCnt", "Requeue", "BatchFlag", "StartTime", "EndTime"),
)
# Above any priority that the usual weights add up to, and below Slurm's special values.
FIRST = 4_000_000_000
# Railyard replaces a comment only if it is empty or begins with this.
COMMENT_MARK = "Railyard: "


class Row(NamedTuple):
    id: str
    user: str
    state: str
    nodes: list[str]
    gpus: int
    restarts: int
    may_requeue: bool
    started: float
    ended: float


def parse_row(line: str) -> Row:
    try:
        job, user, state, nodes, resources, restarts, requeue, batch, start, end, _ = line.strip().split("|")
        gpus = re.search(r"gres/gpu=(\d+)", resources)
        return Row(
            id=job,
            user=user,
            state=state,
            nodes=hostlist.expand(nodes),
            gpus=int(gpus[1]) if gpus else 0,
            restarts=int(restarts),
            may_requeue=int(requeue) == 1 and int(batch) > 0,
            started=commands.seconds_of(start),
            ended=commands.seconds_of(end),
        )
    except ValueError:
        raise Refusal(f"Slurm printed {line[:200]!r}, which does not describe a job.") from None


def on_node(node: str | None, timeout: float) -> list[Row]:
    return _rows([f"--nodelist={node}"] if node else [], timeout)


def find(job: str, timeout: float) -> Row | None:
    try:
        rows = _rows([f"--jobs={job}", "--array"], timeout)
    except Refusal as error:
        if "Invalid job id" in str(error):
            return None
        raise
    return next((row for row in rows if row.id == job), None)


def demands(timeout: float) -> list[tuple[str, str, str, int]]:
    """Each job's state, account, partition and GPUs."""
    argv = ["squeue", "--all", "--noheader", "--Format=State:|,tres-alloc:|,Partition:|,Account:"]
    # Where accounts are not enforced, users may write anything as theirs.
    rows = re.findall(r"^([A-Z_]+)\|([^|\n]*)\|([^|\n]*)\|(.*)", commands.ask(argv, timeout), re.MULTILINE)
    return [
        (state.lower(), account.strip().replace("(null)", ""), partition, gpus_in(resources))
        for state, resources, partition, account in rows
    ]


def parse_gpu_numbers(shown: str, node: str) -> set[int]:
    """Reads `scontrol --details show job`. Slurm forgets the numbers when the job ends."""
    numbers: set[int] = set()
    for nodes, resources in re.findall(r"^ {5}Nodes=(\S+) CPU_IDs=\S+ Mem=\d+ GRES=(\S*)$", shown, re.MULTILINE):
        if node in hostlist.expand(nodes):
            for listed in re.findall(r"(?:^|,)gpu[^(,]*\(IDX:([\d,-]{1,200})\)", resources):
                for first, last in re.findall(r"(\d{1,3})(?:-(\d{1,3}))?", listed):
                    numbers.update(range(int(first), int(last or first) + 1))
    return numbers


def gpu_numbers(job: str, node: str, timeout: float) -> set[int]:
    return parse_gpu_numbers(commands.ask(["scontrol", "--details", "show", "job", job], timeout), node)


def put_first(job: str, timeout: float) -> None:
    """By itself, a requeued job waits two minutes and loses the priority of its age."""
    commands.ask(["scontrol", "update", f"JobId={job}", "StartTime=now", f"Priority={FIRST}"], timeout)


def tell_owner(job: str, text: str, timeout: float) -> None:
    text = COMMENT_MARK + " ".join(text.replace('"', "'").split())
    for field, key in (("Comment", "Comment"), ("admin_comment", "AdminComment")):
        present = _queue([f"--jobs={job}", f"--Format={field}:"], timeout).strip()
        if present in ("", "(null)") or present.startswith(COMMENT_MARK):
            with suppress(Refusal):  # Slurm takes no Comment for a job that has ended.
                commands.ask(["scontrol", "update", f"JobId={job}", f"{key}={text}"], timeout)
    # The job's own slurmstepd writes it, so root never opens a path that a user chose.
    with suppress(Refusal):  # It is not running.
        commands.ask(["scontrol", "notify", job, text], timeout)


def _rows(options: list[str], timeout: float) -> list[Row]:
    row_format = ",".join(f"{field}:|" for field in FIELDS)
    return [parse_row(line) for line in _queue([*options, f"--Format={row_format}"], timeout).splitlines()]


def _queue(options: list[str], timeout: float) -> str:
    return commands.ask(["squeue", "--all", "--noheader", "--states=all", *options], timeout)
