"""How a cluster is doing, from its scheduler, as lines for people and as metrics."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Mapping

from .. import metrics
from ..errors import Refusal, some_of
from ..scheduler import choice
from ..scheduler.interface import NodeState
from . import notes

PUBLISH_SECONDS = 15
KINDS = ("idle", "busy", "drained", "silent")


def kind_of(state: NodeState) -> str:
    if not state.answers or (state.down and not state.fenced):
        return "silent"
    if not state.takes_jobs:
        return "drained"
    return "idle" if state.idle else "busy"


def lines(states: Mapping[str, NodeState], jobs: Mapping[str, int]) -> list[str]:
    kinds = Counter(map(kind_of, states.values()))
    usable = sum(state.gpus for state in states.values() if state.takes_jobs)
    used = sum(state.allocated_gpus for state in states.values())
    total = sum(state.gpus for state in states.values())
    remarks: dict[tuple[str, str], list[str]] = {}
    now, unwatched = time.time(), []
    for name, state in states.items():
        note = notes.read(state.note)
        if not state.takes_jobs:
            remarks.setdefault(("Out of service", state.reason or state.label), []).append(name)
        elif note.worst_finding:
            heading = (
                "Not drained, because health_max_drained is reached" if "budget:fail" in note.checks else "Warning"
            )
            remarks.setdefault((heading, note.worst_finding), []).append(name)
        if state.answers and notes.lacks_agent(state.note, now):
            unwatched.append(name)
    if unwatched:
        remarks["No health agent runs", "see health_enabled, and `systemctl status railyard-health` there"] = unwatched
    return [
        f"Nodes: {len(states)} ({', '.join(f'{kinds[kind]} {kind}' for kind in KINDS if kinds[kind])})",
        f"GPUs: {total} ({usable} in service, {used} allocated)",
        f"Jobs: {', '.join(f'{count} {state}' for state, count in sorted(jobs.items())) or 'none'}",
        *(f"{heading}: {some_of(names)}: {text}" for (heading, text), names in sorted(remarks.items())),
    ]


def samples(states: Mapping[str, NodeState], jobs: Mapping[str, int]) -> list[metrics.Sample]:
    found: list[metrics.Sample] = [
        ("slurm_jobs", {"state": state}, count) for state, count in {"running": 0, "pending": 0, **jobs}.items()
    ]
    for name, state in states.items():
        found += [
            ("slurm_node_state", {"slurm_node": name, "state": kind_of(state), "reason": state.reason}, 1),
            ("slurm_node_gpus", {"slurm_node": name}, state.gpus),
            ("slurm_node_allocated_gpus", {"slurm_node": name}, state.allocated_gpus),
        ]
    return found


def main() -> None:
    """The program railyard-slurm-metrics."""
    scheduler = choice.for_cluster()
    while True:
        try:
            found = [*samples(scheduler.nodes(), scheduler.job_counts()), ("slurm_up", {}, 1)]
        except Refusal as error:
            print(error, file=sys.stderr)
            found = [("slurm_up", {}, 0)]
        metrics.publish("slurm", [*found, ("slurm_checked_timestamp_seconds", {}, time.time())])
        time.sleep(PUBLISH_SECONDS)


if __name__ == "__main__":
    main()
