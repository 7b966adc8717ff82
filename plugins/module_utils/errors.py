"""How Railyard says no."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Refusal(Exception):
    """A failure whose message names the cause and the fix."""

    def about(self, host: str) -> Finding:
        """For a message whose last sentence is the fix."""
        cause, _, fix = str(self).rpartition(". ")
        return Finding(host, cause, fix)


class Finding(NamedTuple):
    """`host` is empty when the finding is about the cluster as a whole."""

    host: str
    cause: str
    fix: str


def some_of(names: Sequence[str], limit: int = 12) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")


def describe(findings: Iterable[Finding]) -> list[str]:
    """One line for each distinct finding, however many hosts share it."""
    hosts: dict[tuple[str, str], dict[str, None]] = {}
    for host, cause, fix in findings:
        hosts.setdefault((cause, fix), {})[host] = None
    return [
        ("" if "" in names else f"{some_of(list(names))}: ") + f"{cause.rstrip('.')}. {fix}"
        for (cause, fix), names in hosts.items()
    ]
