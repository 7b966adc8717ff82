"""How many GPUs each node had in use, over a period that is cut into columns."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TypedDict

from .period import Period
from .words import natural_order

COLUMNS = 240
MOST_ROWS = 64


class Row(TypedDict):
    nodes: list[str]
    # The percentage of their GPUs that jobs held, in each column.
    used: list[int]


class Timeline:
    """Keeps only the changes from one column to the next, so a long job costs no more than a short one."""

    def __init__(self, period: Period) -> None:
        self._period = period
        self._changes: dict[str, array[float]] = {}

    def add(self, nodes: Iterable[str], start: float, end: float, gpus_per_node: float) -> None:
        """Both times lie within the period."""
        scale = COLUMNS / self._period.seconds
        first, before = divmod((start - self._period.start) * scale, 1)
        last, within = divmod((end - self._period.start) * scale, 1)
        rise, fall = int(first), int(last)
        for node in nodes:
            changes = self._changes.get(node) or self._changes.setdefault(node, array("d", [0] * (COLUMNS + 2)))
            changes[rise] += gpus_per_node * (1 - before)
            changes[rise + 1] += gpus_per_node * before
            changes[fall] -= gpus_per_node * (1 - within)
            changes[fall + 1] -= gpus_per_node * within

    def gpus_in_use(self, node: str) -> list[float]:
        return list(accumulate(self._changes.get(node, [0.0] * COLUMNS)))[:COLUMNS]

    def rows(self, gpus_by_node: Mapping[str, int]) -> list[Row]:
        """In a large cluster, a row holds several neighbouring nodes."""
        names = sorted(gpus_by_node, key=natural_order)
        size = math.ceil(len(names) / MOST_ROWS) or 1
        return [self._row(names[first : first + size], gpus_by_node) for first in range(0, len(names), size)]

    def _row(self, names: Sequence[str], gpus_by_node: Mapping[str, int]) -> Row:
        gpus = sum(gpus_by_node[name] for name in names) or 1
        columns = zip(*map(self.gpus_in_use, names), strict=True)
        return Row(nodes=list(names), used=[min(100, round(100 * sum(column) / gpus)) for column in columns])
