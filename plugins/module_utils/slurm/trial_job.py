"""The test job at the end of a run: where it goes, whether it passed, and whether another is due."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ..disk import write_atomically
from ..errors import some_of
from ..host import change_mark
from ..programs import Outcome
from ..store import STORE
from .commands import SlurmNode

MAX_NODES = 4
# A refusal in these words shows a broken configuration. The others show a busy or closed cluster.
NEVER_FITS = ("node configuration is not available", "Invalid generic resource", "Memory specification")
# While this exists, a run tries the job even if it changed nothing: the last one failed, or Slurm has changed.
DUE_MARK = STORE / "test-job-failed"
# Each host's change mark at the time of the last job that passed.
TESTED_MARKS = change_mark.MARK.with_name("tested.json")


class Trial(NamedTuple):
    partition: str
    nodes: list[str]
    gpus_per_node: int
    beside_jobs: bool = False


def choose(states: dict[str, SlurmNode], candidates: Sequence[str]) -> Trial | None:
    """Takes idle nodes of one partition, in the order of `candidates` but GPU nodes first."""
    idle = [
        name for name in candidates if name in states and states[name].states == {"IDLE"} and states[name].partitions
    ]
    if not idle:
        return None
    first = states[next((name for name in idle if states[name].gpus), idle[0])]
    partition = first.partitions[0]
    alike = [name for name in idle if partition in states[name].partitions and states[name].gpus == first.gpus]
    return Trial(partition, sorted(alike[:MAX_NODES]), first.gpus)


def choose_beside_jobs(states: dict[str, SlurmNode], candidates: Sequence[str]) -> Trial | None:
    """One CPU and no GPU, on the first node that has a CPU free."""
    for name in candidates:
        if name in states and states[name].states - {"RESERVED"} in ({"IDLE"}, {"MIXED"}) and states[name].partitions:
            return Trial(states[name].partitions[0], [name], 0, beside_jobs=True)
    return None


def is_due(change_marks: Mapping[str, str]) -> bool:
    tested = _tested_marks()
    return DUE_MARK.exists() or any(mark and mark != tested.get(host) for host, mark in change_marks.items())


def note_passed(change_marks: Mapping[str, str]) -> None:
    write_atomically(TESTED_MARKS, json.dumps({**_tested_marks(), **change_marks}).encode())
    DUE_MARK.unlink(missing_ok=True)


def _tested_marks() -> dict[str, str]:
    try:
        return dict(json.loads(TESTED_MARKS.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def command(trial: Trial, seconds: int, options: Sequence[str] = ()) -> list[str]:
    """The srun command line. --immediate keeps the job from ever waiting in the queue ahead of a user's."""
    gpus = [f"--gpus-per-node={trial.gpus_per_node}"] if trial.gpus_per_node else []
    patience = 3 if trial.beside_jobs else max(1, seconds // 4)
    memory = ["--mem=256M"] if trial.beside_jobs else []
    return [
        *("srun", "--job-name=railyard-verify", "--label", "--chdir=/", "--ntasks-per-node=1"),
        *(f"--partition={trial.partition}", f"--nodelist={','.join(trial.nodes)}", f"--nodes={len(trial.nodes)}"),
        *(f"--immediate={patience}", f"--time={math.ceil(seconds / 60)}", *gpus, *memory, *options),
        *(["nvidia-smi", "-L"] if gpus else ["echo", "ran"]),
    ]


def judge(trial: Trial, outcome: Outcome) -> tuple[Literal["passed", "failed", "not run"], str]:
    """Returns the verdict and its reason."""
    where = some_of(trial.nodes)
    can_never_fit = any(words in outcome.stderr for words in NEVER_FITS)
    # Beside other jobs, even those words may only mean that the node is full.
    is_broken = can_never_fit and not trial.beside_jobs
    if outcome.status and "Unable to allocate resources" in outcome.stderr and not is_broken:
        return "not run", outcome.stderr.rpartition("Unable to allocate resources: ")[2].strip()
    if outcome.status:
        return "failed", f"on {where}: {outcome.complaint}"
    marker = "GPU " if trial.gpus_per_node else "ran"
    labelled = (line.partition(": ") for line in outcome.stdout.splitlines())
    seen = Counter(task.strip() for task, _, text in labelled if text.startswith(marker))
    if sorted(seen.values()) != [trial.gpus_per_node or 1] * len(trial.nodes):
        return "failed", f"on {where}: expected {trial.gpus_per_node} GPUs on each node, saw {list(seen.values())}"
    return "passed", f"on {where} with {trial.gpus_per_node * len(trial.nodes)} GPUs"
