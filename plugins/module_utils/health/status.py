"""How a cluster is doing, from its scheduler, as lines for people and as metrics."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from .. import metrics
from ..errors import Refusal, some_of
from ..scheduler import choice, drains
from ..scheduler.interface import Demand, Job, NodeState, Reservation, Scheduler
from . import firmware, notes

PUBLISH_SECONDS = 15
KINDS = ("idle", "busy", "maintenance", "spare", "repair", "drained", "silent")


def kind_of(state: NodeState) -> str:
    if state.fenced and state.reason.startswith(drains.REPAIR):
        return "repair"
    if not state.answers or (state.down and not state.fenced):
        return "silent"
    if not state.takes_jobs:
        return "spare" if drains.is_spare(state) else "drained"
    return "idle" if state.idle else "busy"


def duration(seconds: float) -> str:
    minutes = max(0, int(seconds // 60))
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // 1440} days"


def lines(
    states: Mapping[str, NodeState],
    jobs: Mapping[str, int],
    running: Sequence[Job] = (),
    reservations: Sequence[Reservation] = (),
) -> list[str]:
    now = time.time()
    closed = {
        name for each in reservations if each.is_maintenance and each.start <= now < each.end for name in each.nodes
    }
    kinds: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for name, state in states.items():
        kinds["maintenance" if name in closed and state.takes_jobs else kind_of(state)].append(name)
    kinds = {kind: names for kind, names in kinds.items() if names}
    usable = sum(state.gpus for name, state in states.items() if state.takes_jobs and name not in closed)
    affected: dict[str, list[str]] = {}
    for job in running:
        for name in job.nodes:
            affected.setdefault(name, []).append(f"{job.id} of {job.user}")
    used = sum(state.allocated_gpus for state in states.values())
    total = sum(state.gpus for state in states.values())
    remarks: dict[tuple[str, str], list[str]] = {}
    unwatched, versions = [], {}
    for name, state in states.items():
        note = notes.read(state.note)
        if not state.takes_jobs:
            age = f" [for {duration(now - state.since)}]" if state.since else ""
            held = f" [jobs: {some_of(affected[name], 4)}]" if name in affected else ""
            remarks.setdefault(("Out of service", f"{state.reason or state.label}{age}{held}"), []).append(name)
        elif note.worst_finding:
            heading = (
                "Not drained, because health_max_drained is reached" if "budget:fail" in note.checks else "Warning"
            )
            remarks.setdefault((heading, note.worst_finding), []).append(name)
        if state.answers and notes.lacks_agent(state.note, now):
            unwatched.append(name)
        if note.firmware:
            versions[name] = note.firmware
    if odd := firmware.unlike_peers(versions):
        remarks["Warning", "its BIOS, VBIOS or adapter firmware is unlike that of its peers"] = odd
    if unwatched:
        remarks["No health agent runs", "see health_enabled, and `systemctl status railyard-health` there"] = unwatched
    return [
        f"Nodes: {len(states)} ({', '.join(f'{len(names)} {kind}' for kind, names in kinds.items())})",
        f"GPUs: {total} ({usable} in service, {used} allocated)",
        f"Jobs: {', '.join(f'{count} {state}' for state, count in sorted(jobs.items())) or 'none'}",
        *(f"{heading}: {some_of(names)}: {text}" for (heading, text), names in sorted(remarks.items())),
        *(f"State {kind}: {some_of(names)}" for kind, names in kinds.items()),
        *(_window(each, now) for each in reservations),
    ]


def _window(reservation: Reservation, now: float) -> str:
    start, end = (time.strftime("%F %H:%M", time.localtime(moment)) for moment in (reservation.start, reservation.end))
    when = (
        f"now, until {end}"
        if reservation.start <= now
        else f"in {duration(reservation.start - now)}, from {start} to {end}"
    )
    heading = "Maintenance" if reservation.is_maintenance else "Reservation"
    return f"{heading}: {reservation.name}: {when}, on {some_of(reservation.nodes) or 'no node'}"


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


def demand_samples(demands: Sequence[Demand]) -> list[metrics.Sample]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for demand in demands:
        groups.setdefault((demand.state, demand.account, demand.partition), []).append(demand.gpus)
    found: list[metrics.Sample] = []
    for group, gpus in groups.items():
        labels = dict(zip(("state", "account", "partition"), group, strict=True))
        found += [("slurm_account_jobs", labels, len(gpus)), ("slurm_account_gpus", labels, sum(gpus))]
    return found


def gather(schedulers: Mapping[str, Scheduler]) -> list[metrics.Sample]:
    """Kubernetes's nodes and pods get the same series as Slurm's nodes and jobs, so the same alerts cover them."""
    found: list[metrics.Sample] = [("slurm_configured", {}, "Slurm" in schedulers)]
    states: dict[str, NodeState] = {}
    demands: list[Demand] = []
    silent = []
    for name, scheduler in schedulers.items():
        try:
            demands, states = demands + scheduler.demands(), states | scheduler.nodes()
        except Refusal as error:
            print(error, file=sys.stderr)
            silent.append(name)
        found.append((f"{name.lower()}_up", {}, name not in silent))
    if len(silent) == len(schedulers):
        return found
    return [*found, *samples(states, Counter(demand.state for demand in demands)), *demand_samples(demands)]


def main() -> None:
    """The program railyard-slurm-metrics."""
    schedulers = choice.each_of_cluster()
    while True:
        metrics.publish("slurm", [*gather(schedulers), ("slurm_checked_timestamp_seconds", {}, time.time())])
        time.sleep(PUBLISH_SECONDS)


if __name__ == "__main__":
    main()
