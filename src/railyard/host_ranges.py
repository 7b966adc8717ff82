"""Writes many host names in Slurm's short form, such as gpu[01-04,09],login."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

NUMBER = re.compile(r"([0-9]+)")


def as_range(hosts: Iterable[str]) -> str:
    # Splitting at the numbers gives text at the even positions, and a number at each odd one.
    alike: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for host in set(hosts):
        parts = NUMBER.split(host)
        alike[tuple(parts[::2])].append(parts)
    return ",".join(_shortest_form(alike[text]) for text in sorted(alike))


def _shortest_form(names: list[list[str]]) -> str:
    """In a name such as gpu07.rack2, either number may be the one that counts up."""
    forms = [_fold_at(names, position) for position in range(1, len(names[0]), 2)]
    return min(forms, key=len, default=names[0][0])


def _fold_at(names: list[list[str]], position: int) -> str:
    numbers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for parts in names:
        numbers["".join(parts[:position]), "".join(parts[position + 1 :])].append(parts[position])
    return ",".join(f"{before}{_bracket(found)}{after}" for (before, after), found in sorted(numbers.items()))


def _bracket(numbers: list[str]) -> str:
    if len(numbers) == 1:
        return numbers[0]
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda digits: (len(digits), digits)):
        if runs and number == str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][0])):
            runs[-1].append(number)
        else:
            runs.append([number])
    return "[" + ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs) + "]"
