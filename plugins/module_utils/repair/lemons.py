"""Finds nodes that fail again and again. A busy node may fail more often than an idle one."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ..scheduler.interface import NodeState
from .record import Record

DAY = 86400
WINDOW_SECONDS = 28 * DAY
COUNT_SECONDS = 600
FEWEST_FAILURES = 3
# A sound node has less than this chance of failing so often.
CHANCE = 0.01


def count_work(record: Record, states: Mapping[str, NodeState], now: float) -> None:
    """Also forgets what is older than the window."""
    seconds = now - record.work_counted
    if 0 <= seconds < COUNT_SECONDS:
        return
    hours, kept = min(max(seconds, 0), DAY) / 3600, math.exp(-max(seconds, 0) / WINDOW_SECONDS)
    if record.work_counted:
        record.work = {
            name: round(record.work.get(name, 0) * kept + state.allocated_gpus * hours, 2)
            for name, state in states.items()
        }
    record.work_counted = now
    record.failures, record.requeues = _recent(record.failures, now), _recent(record.requeues, now)


def why_it_stays_out(record: Record, name: str, nodes: int, max_per_week: int, now: float) -> str:
    """Empty for a node that may be repaired once more. Its present fault must be on record."""
    own = record.failures.get(name, [])
    if (this_week := sum(time > now - 7 * DAY for time in own)) > max_per_week:
        return f"it has failed {this_week} times within a week"
    # One hour for each node, so that an unused cluster's nodes have equal shares.
    share = (record.work.get(name, 0) + 1) / (sum(record.work.values()) + nodes)
    total = sum(map(len, record.failures.values()))
    if len(own) >= FEWEST_FAILURES and chance_of_at_least(len(own), total, share) < CHANCE:
        return f"it had {len(own)} of the {total} faults of 28 days, and {share:.2%} of the work"
    return ""


def chance_of_at_least(count: int, total: int, share: float) -> float:
    if share >= 1:
        return float(count <= total)
    # In logarithms, because the binomial coefficients of a large cluster's faults overflow a float.
    terms = (
        math.log(math.comb(total, each)) + each * math.log(share) + (total - each) * math.log1p(-share)
        for each in range(min(count, total + 1))
    )
    return max(0.0, 1 - sum(map(math.exp, terms)))


def _recent(times: Mapping[str, list[float]], now: float) -> dict[str, list[float]]:
    kept = {key: [time for time in listed if time > now - WINDOW_SECONDS] for key, listed in times.items()}
    return {key: listed for key, listed in kept.items() if listed}
