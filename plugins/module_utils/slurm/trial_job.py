"""The job that ends a run: where it goes, and whether it passed."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ..errors import some_of
from ..programs import Outcome
from ..store import STORE
from .commands import NodeState

MAX_NODES = 4
# A refusal in these words shows a broken configuration. The others show a busy or closed cluster.
NEVER_FITS = ("node configuration is not available", "Invalid generic resource", "Memory specification")
# While this exists, a run tries the job even if it changed nothing.
FAILED_MARK = STORE / "test-job-failed"


class Trial(NamedTuple):
    partition: str
    nodes: list[str]
    gpus_per_node: int


def choose(states: dict[str, NodeState], candidates: list[str]) -> Trial | None:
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


def command(trial: Trial, seconds: int) -> list[str]:
    """--immediate keeps the job from ever waiting in the queue ahead of a user's."""
    gpus = [f"--gpus-per-node={trial.gpus_per_node}"] if trial.gpus_per_node else []
    return [
        *("srun", "--job-name=railyard-verify", "--label", "--chdir=/", "--ntasks-per-node=1"),
        *(f"--partition={trial.partition}", f"--nodelist={','.join(trial.nodes)}", f"--nodes={len(trial.nodes)}"),
        *(f"--immediate={max(1, seconds // 4)}", f"--time={-(-seconds // 60)}", *gpus),
        *(["nvidia-smi", "-L"] if gpus else ["echo", "ran"]),
    ]


def judge(trial: Trial, outcome: Outcome) -> tuple[str, str]:
    """Returns the verdict (passed, failed or not run) and its reason."""
    where = some_of(trial.nodes)
    can_never_fit = any(words in outcome.stderr for words in NEVER_FITS)
    if outcome.status and "Unable to allocate resources" in outcome.stderr and not can_never_fit:
        return "not run", outcome.stderr.rpartition("Unable to allocate resources: ")[2].strip()
    if outcome.status:
        return "failed", f"on {where}: {outcome.complaint}"
    marker = "GPU " if trial.gpus_per_node else "ran"
    labelled = (line.partition(": ") for line in outcome.stdout.splitlines())
    seen = Counter(task.strip() for task, _, text in labelled if text.startswith(marker))
    if sorted(seen.values()) != [trial.gpus_per_node or 1] * len(trial.nodes):
        return "failed", f"on {where}: expected {trial.gpus_per_node} GPUs on each node, saw {list(seen.values())}"
    return "passed", f"on {where} with {trial.gpus_per_node * len(trial.nodes)} GPUs"
