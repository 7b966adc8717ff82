"""Whether a running job hangs, and which rank has stopped. When the signs do not prove it, the answer is unknown."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import some_of
from . import nccl_status, rank_probe
from .verdict import Verdict, place

GLANCE_SECONDS, WATCH_SECONDS = 3, 60
# Less than this is a heartbeat or a log line.
BUSY_CPU_SHARE, BUSY_BYTES_PER_SECOND = 0.02, 100_000
LOOK_AGAIN = "Run this again in a few minutes. `py-spy dump --pid PID` on that node shows where Python is."


class Process(NamedTuple):
    node: str
    pid: int
    name: str
    # As the framework counts, and as Slurm does.
    rank: int | None
    task: int | None
    has_terminal: bool
    # The kernel's letter, if it was the same before and after.
    state: str
    cpu_seconds: float
    io_bytes: int

    @property
    def number(self) -> int | None:
        return self.task if self.rank is None else self.rank

    def __str__(self) -> str:
        return f"{place(self.node, self.number)} ({self.name}, process {self.pid})"


class Sighting(NamedTuple):
    """What the job's nodes saw within `seconds`."""

    seconds: int
    # Of each node that answered.
    addresses: dict[str, list[str]]
    processes: list[Process]
    nccl_before: nccl_status.Status = nccl_status.Status()
    nccl_after: nccl_status.Status = nccl_status.Status()

    def computes(self, processes: Sequence[Process]) -> bool:
        return any(each.cpu_seconds > BUSY_CPU_SHARE * self.seconds for each in processes)

    def moves_data(self, processes: Sequence[Process]) -> bool:
        return any(each.io_bytes > BUSY_BYTES_PER_SECOND * self.seconds for each in processes)


def read(printed: str, seconds: int) -> Sighting:
    pieces: dict[str, list[str]] = {}
    for line in printed.split("\n"):
        if line.startswith(rank_probe.MARK):
            node, _, piece = line.removeprefix(rank_probe.MARK).partition(" ")
            pieces.setdefault(node, []).append(piece)
    sighting = Sighting(seconds, {}, [])
    for node, parts in pieces.items():
        with suppress(ValueError, TypeError, KeyError):  # Its time ran out.
            report = json.loads("".join(parts))
            sighting.processes.extend([Process(node, **each) for each in report["processes"]])
            sighting.addresses[node] = report["addresses"]
            if all(report["nccl"]):
                before, after = map(nccl_status.parse, report["nccl"])
                sighting = sighting._replace(nccl_before=before, nccl_after=after)
    return sighting


def judge(job: str, nodes: Sequence[str], look: Callable[[int], Sighting]) -> Verdict:
    """`look` watches the job for some seconds. It takes a minute only for a job whose collectives stand still."""
    seen = look(GLANCE_SECONDS)
    if not _stopped(seen) and _laggards(seen) and not seen.moves_data(seen.processes):
        seen = look(WATCH_SECONDS)
    if stopped := _stopped(seen):
        first, others = stopped[0], {(each.node, each.number) for each in stopped[1:]}
        more = f", and so have {count} more" if (count := len(others - {(first.node, first.number)})) else ""
        what = f"It hangs, because {first} has been stopped by a signal{more}."
        # Slurm's own signals reach only its tasks, and not the ranks that a launcher such as torchrun has started.
        pids = " ".join(str(each.pid) for each in stopped if each.node == first.node)
        advice = (
            f"Run `srun --jobid={job} --overlap -N1 -n1 -w {first.node} sh -c 'kill -CONT {pids}'` to let it go on, "
            "or requeue the job."
        )
        return Verdict("hung", "job", what, advice, first.node, first.number)
    if silent := [node for node in nodes if node not in seen.addresses]:
        what = f"It has its nodes, but its processes could not be looked at on {some_of(silent, 4)}."
        node = silent[0] if len(silent) < len(nodes) else None
        return Verdict(
            "unknown", "unclear", what, "Run this again. If that stays so, tell the cluster's operator.", node
        )
    if seen.nccl_after.counts and seen.nccl_before.counts != seen.nccl_after.counts:
        return Verdict("running", "nobody", "It runs, and its NCCL collectives advance.")
    if seen.moves_data(seen.processes):
        return Verdict("running", "nobody", "It runs, and reads or writes data. During a checkpoint, other ranks wait.")
    if laggards := _laggards(seen):
        return _of_laggard(job, seen, *laggards[0])
    return _of_processes(seen)


def _stopped(seen: Sighting) -> list[Process]:
    """Ctrl-Z in a terminal is no hang. Nor is a stopped helper of a job that works on."""
    stopped = [each for each in seen.processes if each.state == "T" and not each.has_terminal]
    if seen.computes(seen.processes) or seen.moves_data(seen.processes):
        stopped = [each for each in stopped if each.number is not None]
    return sorted(stopped, key=lambda each: (each.rank is None, each.number or 0, each.pid))


def _laggards(seen: Sighting) -> list[tuple[Process, bool]]:
    """The job's processes that NCCL names in both answers, each with whether it is silent, the likeliest first."""
    if seen.nccl_before.counts != seen.nccl_after.counts:
        return []
    by_pid: dict[int, list[Process]] = {}
    for process in seen.processes:
        by_pid.setdefault(process.pid, []).append(process)
    found = []
    for suspect in set(seen.nccl_before.suspects) & set(seen.nccl_after.suspects):
        same = by_pid.get(suspect.pid, [])
        there = [each for each in same if suspect.host in (each.node, *seen.addresses[each.node])]
        if len(there or same) == 1:
            found.append(((there or same)[0], suspect.is_silent))
    # A rank that only waits in another collective spins, so an idle one is more likely the cause.
    return sorted(found, key=lambda each: (not each[1], each[0].cpu_seconds, each[0].node, each[0].pid))


def _of_laggard(job: str, seen: Sighting, process: Process, is_silent: bool) -> Verdict:
    sign = "does not answer NCCL" if is_silent else "has not joined the collective that the others wait in"
    what = f"For {seen.seconds} s, {process} {sign}"
    family = [each for each in seen.processes if (each.node, each.number) == (process.node, process.number)]
    if any(each.state == "D" for each in family):
        what += ". It waits in the kernel, for storage or a device, which may be a slow checkpoint."
    elif seen.computes(family) or seen.seconds < WATCH_SECONDS:
        what += ". It still computes, so this may be a checkpoint, an evaluation or a compilation."
    else:
        advice = f"`py-spy dump --pid {process.pid}` there shows where it is. Then run `scontrol requeue {job}`."
        return Verdict("hung", "unclear", f"{what}, and it does nothing.", advice, process.node, process.number)
    return Verdict("unknown", "unclear", what, LOOK_AGAIN, process.node, process.number)


def _of_processes(seen: Sighting) -> Verdict:
    ranks = [each for each in seen.processes if each.rank is not None]
    if blocked := [each for each in seen.processes if each.state == "D" and not seen.computes([each])]:
        what = (
            f"For {seen.seconds} s, {blocked[0]} waited in the kernel, for storage or a device. It may be a checkpoint."
        )
        return Verdict("unknown", "unclear", what, LOOK_AGAIN, blocked[0].node, blocked[0].number)
    if seen.computes(seen.processes):
        return Verdict("running", "nobody", "It runs. No process is stopped, and some compute.")
    if len({each.rank for each in ranks}) > 1:
        what = f"No rank did anything for {seen.seconds} s, and none stands out. It may hang, or wait for something."
        return Verdict("unknown", "unclear", what, LOOK_AGAIN)
    return Verdict("running", "nobody", "It runs. No process is stopped, but none is busy at the moment.")
