"""Where a period's GPU time went, and what faults cost. The result is the report's JSON."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import Refusal
from ..repair import lemons
from ..slurm.history import Outage, Run, Size
from . import incidents, words
from .incidents import Incident, KnownFault
from .period import Period, as_iso
from .tally import Listed, Tally

FORMAT = 1
SHARES = ("used", "idle", "down", "lost")
# The chance that a cluster of sound nodes has any of them named.
LEMON_CHANCE = 0.05
Report = dict[str, Any]


class Sources(NamedTuple):
    cluster: str
    runs: Iterable[Run]
    outages: Sequence[Outage]
    sizes: Sequence[Size]
    # The GPUs that each node has today.
    present_gpus: Mapping[str, int]
    known_faults: Mapping[str, Sequence[KnownFault]]
    # What the reader must know about gaps in all this.
    caveats: Sequence[str] = ()


def build(period: Period, sources: Sources, checkpoint_minutes: int) -> Report:
    capacity = sum(size.gpus * period.overlap(size.start, size.end) for size in sources.sizes)
    if not capacity:
        fix = "Choose another period, or add gres/gpu to AccountingStorageTRES in slurm.conf and report from then on."
        raise Refusal(f"Slurm's accounting knows of no GPU in this period. {fix}")
    by_node = incidents.from_outages((each for each in sources.outages if each.gpus), sources.known_faults)
    tally = Tally(period, by_node, checkpoint_minutes * 60)
    for run in sources.runs:
        tally.add(run)
    down = {
        each: max(0, each.gpus * period.overlap(each.start, each.end) - tally.allocated_while_down.get(each, 0))
        for listed in by_node.values()
        for each in listed
        if period.overlap(each.start, each.end) or period.start <= each.start < period.end
    }
    seconds = {"used": tally.allocated - tally.lost, "down": sum(down.values()), "lost": tally.lost}
    seconds["idle"] = capacity - sum(seconds.values())
    caveats = list(sources.caveats)
    if seconds["idle"] < -1:
        caveats.append(
            "Jobs held more GPU time than the cluster had, so the idle share is negative. Either GPUs are shared"
            " between jobs, or the accounting has jobs that never ended: see `sacctmgr show runawayjobs`."
        )
    gpus_by_node = _gpu_nodes(sources, tally)
    faults = [each for each in down if each.is_fault and each.start >= period.start]
    return {
        "format": FORMAT,
        "cluster": sources.cluster,
        "start": as_iso(period.start),
        "end": as_iso(period.end),
        "nodes": len(gpus_by_node),
        "runs": tally.runs,
        "capacity_gpu_hours": _hours(capacity),
        "gpu_hours": {share: _hours(seconds[share]) for share in SHARES},
        "shares": {share: seconds[share] / capacity for share in SHARES},
        "planned_down_gpu_hours": _hours(sum(lost for each, lost in down.items() if not each.is_fault)),
        "estimates": {"lost": {"checkpoint_minutes": checkpoint_minutes}},
        "caveats": caveats,
        "accounts": [{"account": name, "gpu_hours": _hours(used)} for name, used in tally.by_account.most_common()],
        "reliability": _reliability(period, faults, len(gpus_by_node)),
        "causes": _causes(period, down),
        "lemons": _lemons(faults, tally.by_node, len(gpus_by_node)),
        "hit_runs": {"count": tally.hit_runs, "costliest": _listed(tally.costliest_hit, "fault")},
        "idle_gpus": {
            "sampled_runs": tally.sampled_runs,
            "gpu_hours": _hours(tally.held_idle),
            "costliest": _listed(tally.costliest_idle, "idle_gpus"),
        },
        "timeline": tally.timeline.rows(gpus_by_node),
        "incidents": [_described(each, down[each]) for each in sorted(down, key=lambda each: (each.start, each.node))],
    }


def _hours(seconds: float) -> float:
    return round(seconds / 3600, 4)


def _gpu_nodes(sources: Sources, tally: Tally) -> dict[str, int]:
    """For a node that has left the cluster, its outages and its jobs tell how many GPUs it had."""
    members = {name for size in sources.sizes for name in size.nodes}
    gpus = {name: math.ceil(most) for name, most in tally.most_gpus.items()}
    gpus |= {outage.node: outage.gpus for outage in sources.outages if outage.gpus}
    return gpus | {name: count for name, count in sources.present_gpus.items() if count and name in members}


def _reliability(period: Period, faults: Sequence[Incident], nodes: int) -> dict[str, Any]:
    repairs = [each.end - each.start for each in faults if 0 < each.end <= period.end]
    return {
        "faults": len(faults),
        "unrepaired": len(faults) - len(repairs),
        "hours_between_faults": _hours(period.seconds / len(faults)) if faults else None,
        "faults_per_1000_node_days": round(1000 * len(faults) * 86400 / (max(nodes, 1) * period.seconds), 2),
        "median_hours_to_repair": _hours(statistics.median(repairs)) if repairs else None,
        "mean_hours_to_repair": _hours(statistics.fmean(repairs)) if repairs else None,
    }


def _causes(period: Period, down: Mapping[Incident, float]) -> list[dict[str, Any]]:
    """A fault from before the period still costs time in it, but is not counted again."""
    by_cause: defaultdict[str, list[Incident]] = defaultdict(list)
    for incident in down:
        if incident.is_fault:
            by_cause[incident.cause].append(incident)
    causes: list[dict[str, Any]] = [
        {
            "cause": cause,
            "faults": sum(each.start >= period.start for each in listed),
            "nodes": len({each.node for each in listed}),
            "down_gpu_hours": _hours(sum(down[each] for each in listed)),
        }
        for cause, listed in by_cause.items()
    ]
    return sorted(causes, key=lambda each: (-each["faults"], -each["down_gpu_hours"], each["cause"]))


def _lemons(faults: Sequence[Incident], work: Mapping[str, float], nodes: int) -> list[dict[str, Any]]:
    counts, all_work = Counter(each.node for each in faults), sum(work.values()) or 1
    found = []
    for node, count in counts.most_common():
        # A busy node may fail more often. An idle one may still fail as often as the average.
        share = max(work.get(node, 0) / all_work, 1 / nodes)
        is_often = count >= lemons.FEWEST_FAILURES
        if is_often and lemons.chance_of_at_least(count, len(faults), share) * nodes < LEMON_CHANCE:
            usual = Counter(each.cause for each in faults if each.node == node).most_common(1)[0][0]
            found.append({"node": node, "faults": count, "expected": round(share * len(faults), 2), "cause": usual})
    return found


def _listed(runs: Iterable[Listed], remark_key: str) -> list[dict[str, Any]]:
    return [
        {key: getattr(run, key) for key in ("job", "name", "user", "account")}
        | {"gpu_hours": _hours(seconds), remark_key: remark}
        for seconds, run, remark in sorted(runs, reverse=True)
    ]


def _described(incident: Incident, down: float) -> dict[str, Any]:
    return {
        "node": incident.node,
        "start": as_iso(incident.start),
        "end": as_iso(incident.end) if incident.end else None,
        "is_fault": incident.is_fault,
        "reason": incident.reason,
        "down_gpu_hours": _hours(down),
    }


def headline(report: Report) -> str:
    used, idle, down, lost = (words.percent(report["shares"][share]) for share in SHARES)
    return f"{used} of the GPU time was used, {idle} idle, {down} down, and an estimated {lost} lost to faults."


def stamp(report: Report) -> str:
    """The period, for a file's name."""
    return "-to-".join(report[edge][:16].replace(":", "") for edge in ("start", "end"))
