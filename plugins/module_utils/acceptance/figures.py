"""Pass marks: the lowest values at which measurements pass."""

from __future__ import annotations

import re
from collections.abc import Iterable

# A measurement passes at this share of a measured figure, or of its peers'.
TOLERANCE = 0.9
# All-reduce bus bandwidth within a node, in GB/s: a pattern for the GPU's name, their count, and the pass mark.
# The first three are the marks of Azure's health checks. The others are published measurements.
NODE_MARKS = (
    (r"A100.SXM", 8, 228.0),
    (r"H100 (80GB HBM3|SXM)", 8, 460.0),
    (r"\bH200$", 8, 431.0),
    (r"\bB200", 8, 839 * TOLERANCE),
    (r"\bGB200", 4, 680 * TOLERANCE),
)
# A ring gets 46 GB/s or more from each 400 Gb/s adapter.
BUSBW_PER_GBPS = 46 / 400


def node_mark(gpu_name: str, count: int) -> float | None:
    return next((mark for name, gpus, mark in NODE_MARKS if re.search(name, gpu_name) and gpus == count), None)


def fabric_mark(rail_gbps: list[float], gpus: int) -> float | None:
    return sum(sorted(rail_gbps, reverse=True)[:gpus]) * BUSBW_PER_GBPS * TOLERANCE or None


def peers_mark(values: Iterable[float]) -> float | None:
    """A pass mark from the upper quartile of the values, which is right even when more than half are slow."""
    ordered = sorted(values)
    return ordered[len(ordered) * 3 // 4] * TOLERANCE if len(ordered) > 1 else None


def higher(*marks: float | None) -> float | None:
    return max(filter(None, marks), default=None)
