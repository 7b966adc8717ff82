"""The error that Railyard raises on purpose, and findings about hosts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Refusal(Exception):
    """A failure whose message names the cause and the fix."""

    def about(self, host: str) -> Finding:
        """Turns the message into a finding about `host`. Its last sentence becomes the fix."""
        cause, _, fix = str(self).rpartition(". ")
        return Finding(host, cause, fix)


class Finding(NamedTuple):
    """`host` is empty when the finding is about the cluster as a whole."""

    host: str
    cause: str
    fix: str


def some_of(names: Sequence[str], limit: int = 12) -> str:
    """Joins the first `limit` names with commas, and counts the rest."""
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")


def describe(findings: Iterable[Finding]) -> list[str]:
    """One line for each distinct finding, however many hosts share it."""
    hosts: dict[tuple[str, str], dict[str, None]] = {}
    for host, cause, fix in findings:
        hosts.setdefault((cause, fix), {})[host] = None
    return [f"{_prefix(list(names))}{cause.rstrip('.')}. {fix}" for (cause, fix), names in hosts.items()]


def _prefix(hosts: list[str]) -> str:
    is_about_the_cluster = "" in hosts
    return "" if is_about_the_cluster else f"{some_of(hosts)}: "
