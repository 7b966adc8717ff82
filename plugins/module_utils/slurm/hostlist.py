"""Slurm's short form for lists of hosts, such as gpu[01-04,09],cpu1."""

from __future__ import annotations

import re
from itertools import product

from ..errors import Refusal


def expand(hostlist: str) -> list[str]:
    """For lists that Slurm itself has printed. Refuses one that is cut off or damaged."""
    if re.search(r"[\[\]]", re.sub(r"\[\d+(-\d+)?(,\d+(-\d+)?)*\]", "", hostlist)):
        raise Refusal(f"Slurm printed {hostlist[:200]!r}, which is not a list of hosts.")
    items = re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", hostlist)
    return ["".join(parts) for item in items for parts in product(*_choices(item))]


def _choices(item: str) -> list[list[str]]:
    parts = re.split(r"\[([^\]]*)\]", item)
    return [_numbers(part) if position % 2 else [part] for position, part in enumerate(parts)]


def _numbers(ranges: str) -> list[str]:
    bounds = (each.split("-") for each in ranges.split(","))
    return [str(number).zfill(len(ends[0])) for ends in bounds for number in range(int(ends[0]), int(ends[-1]) + 1)]
