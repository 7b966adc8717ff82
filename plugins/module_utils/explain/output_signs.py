"""Finds the first failure in a job's output. A user can write anything there, so it never counts against a node."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_LINE = 1000
_TORCHRUN = re.compile(
    r"Root Cause \(first observed failure\):.{0,300}?host +: (\S+).{0,100}?rank +: (\d{1,7}) "
    r".{0,100}?exitcode +: (-?\d{1,3})",
    re.DOTALL,
)
_TASK = re.compile(r"\bsrun: error: (\S+): tasks? (\d{1,7})[\d,-]*: (.*)")
_RANK_PREFIX = re.compile(r"\[rank(\d{1,7})\]: ?")
_ERROR = re.compile(r"(?<![\w.])[\w.]{0,80}(Error|Exception)\b: .|: command not found|: No such file or directory")
_GPU_MEMORY = re.compile(r"CUDA out of memory|CUDA error: out of memory|RESOURCE_EXHAUSTED: Out of memory")
# What the other ranks say when one of them has gone.
_ECHO = re.compile(
    r"Connection (closed|reset) by|ChildFailedError|SignalException|DistBackendError|DistNetworkError|Rendezvous"
    r"|[Tt]imed out waiting|collective operation timeout|ncclRemoteError|remote process exited"
)
ENDED_BY_OTHERS = ("Terminated", "Killed", "Force Terminated")


class Signs(NamedTuple):
    node: str | None = None
    rank: int | None = None
    line: str = ""
    is_gpu_memory: bool = False
    # The line says only that another rank has gone or is silent.
    is_echo: bool = False


def read(output: str, nodes: Sequence[str]) -> Signs:
    # A requeued job may append to its output, and Slurm marks the end of each earlier run.
    output = re.split(r"\*\*\* JOB \d+ ON \S+ CANCELLED AT \S+ DUE TO (?:JOB REQUEUE|NODE FAILURE|PREEMPTION)", output)[
        -1
    ]
    lines = [line[:MAX_LINE].strip() for line in output.splitlines()]
    errors = [line for line in lines if _ERROR.search(line) or _GPU_MEMORY.search(line)]
    own = [line for line in errors if not _ECHO.search(line)]
    # A job may survive an error, so the last counts.
    line = (own or errors or [""])[-1]
    prefix = _RANK_PREFIX.search(line)
    places = [(host, int(rank)) for host, rank, status in _TORCHRUN.findall(output) if status != "-15"]
    if not places:
        tasks = filter(None, map(_TASK.search, lines))
        places = [(task[1], int(task[2])) for task in tasks if task[3] not in ENDED_BY_OTHERS]
    if prefix and own:
        places = [place for place in places if place[1] == int(prefix[1])] or [("", int(prefix[1]))]
    host, rank = places[0] if places else ("", None)
    node = next((name for name in nodes if name in (host, host.partition(".")[0])), None)
    text = _RANK_PREFIX.sub("", line)[:300]
    return Signs(node, rank, text, bool(_GPU_MEMORY.search(line)), bool(errors and not own))
