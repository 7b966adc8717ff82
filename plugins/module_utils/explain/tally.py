"""Adds up a period's runs one at a time, so that memory does not grow with their number."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..slurm import hostlist
from ..slurm.history import Run
from . import blame, run_note
from .incidents import Incident
from .period import Period
from .timeline import Timeline

LISTED_RUNS = 20
_nodes_of = lru_cache(maxsize=4096)(hostlist.expand)


class Listed(NamedTuple):
    gpu_seconds: float
    run: Run
    remark: str


class Tally:
    """All sums are in GPU seconds."""

    def __init__(self, period: Period, incidents: Mapping[str, Sequence[Incident]], checkpoint_seconds: int) -> None:
        self._period, self._incidents, self._checkpoint_seconds = period, incidents, checkpoint_seconds
        self._incident_starts = {node: [each.start for each in listed] for node, listed in incidents.items()}
        self.timeline = Timeline(period)
        self.runs = self.sampled_runs = self.hit_runs = 0
        self.allocated = self.lost = self.held_idle = 0.0
        # Slurm can count a node as down while its last jobs still run.
        self.allocated_while_down: defaultdict[Incident, float] = defaultdict(float)
        self.by_node: defaultdict[str, float] = defaultdict(float)
        self.by_account: Counter[str] = Counter()
        self.most_gpus: defaultdict[str, float] = defaultdict(float)
        self.costliest_hit: list[Listed] = []
        self.costliest_idle: list[Listed] = []

    def add(self, run: Run) -> None:
        start, end = max(run.start, self._period.start), min(run.end or self._period.end, self._period.end)
        if not (run.gpus and run.seconds and start < end):
            return
        self.runs += 1
        self.allocated += run.gpus * run.seconds
        self.by_account[run.account] += run.gpus * run.seconds
        self._add_to_nodes(run, start, end)
        note = run_note.read(run.system_comment).get(run.key)
        self._add_loss(run, note)
        if note and note.gpus:
            self.sampled_runs += 1
            if idle := note.idle_gpus * run.seconds:
                self.held_idle += idle
                _keep(self.costliest_idle, Listed(idle, run, f"{note.idle_gpus} of {run.gpus}"))

    def _add_to_nodes(self, run: Run, start: int, end: int) -> None:
        if not (nodes := _nodes_of(run.nodes)):
            return
        on_each = run.gpus / len(nodes)
        self.timeline.add(nodes, start, end, on_each)
        for node in nodes:
            self.by_node[node] += on_each * (end - start)
            self.most_gpus[node] = max(self.most_gpus[node], on_each)
            if starts := self._incident_starts.get(node):
                touched = slice(max(0, bisect_right(starts, start) - 1), bisect_right(starts, end))
                for incident in self._incidents[node][touched]:
                    self.allocated_while_down[incident] += on_each * Period(start, end).overlap(*incident[1:3])

    def _add_loss(self, run: Run, note: run_note.RunNote | None) -> None:
        if note and blame.is_gpu_fault(run.state, run.end, note):
            struck, remark = min(note.fault_time, run.end or note.fault_time), f"{note.fault_node}: {note.fault_text}"
        elif blame.is_node_failure(run.state, run.failed_node):
            struck, remark = run.end, f"{run.failed_node or 'a node'} failed"
        else:
            return
        # Slurm does not know when a job last saved its work. On average that was half an interval ago.
        has_saved = struck - run.start > self._checkpoint_seconds
        since = struck - self._checkpoint_seconds / 2 if has_saved else run.start
        if lost := run.gpus * self._period.overlap(since, run.end):
            self.hit_runs += 1
            self.lost += lost
            _keep(self.costliest_hit, Listed(lost, run, remark))


def _keep(largest: list[Listed], new: Listed) -> None:
    if len(largest) < LISTED_RUNS:
        heapq.heappush(largest, new)
    else:
        heapq.heappushpop(largest, new)
