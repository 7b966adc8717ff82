"""The list that ends a dry run: what would change, restart or wait, and where."""

from __future__ import annotations

import re
from collections import defaultdict

from railyard.events import Result
from railyard.host_ranges import as_range

OWN_CODE = re.compile(r"/usr/local/(?:(?:lib|libexec)/railyard(?:/|\s|$)|sbin/railyard-)")
OWN_CODE_CHANGE = "update Railyard's own code"
FILE_VERBS = ("write", "create", "remove", "set", "give")
INTERRUPTING_VERBS = ("restart", "reconfigure", "stop", "drain", "reboot")

CHANGE = "Would change:"
INTERRUPT = "Would restart, stop or drain:"
WAIT = "Would wait for jobs to end:"
DONE_ANYWAY = "Changed in spite of --check, by tasks that have check_mode: false:"


def shorten(change: str) -> str:
    """Railyard copies dozens of its own files to each host. To an operator they are one change."""
    verb, _, subject = change.partition(" ")
    return OWN_CODE_CHANGE if verb in FILE_VERBS and OWN_CODE.match(subject) else change


class ChangeList:
    def __init__(self) -> None:
        # For each heading, each change with its hosts, in the order of the run.
        self._sections: dict[str, dict[str, set[str]]] = {
            heading: defaultdict(set) for heading in (CHANGE, INTERRUPT, WAIT, DONE_ANYWAY)
        }

    def add(self, result: Result, task: str, action: str, in_check_mode: bool) -> None:
        for change in result.pending:
            self._sections[WAIT][shorten(change)].add(result.host)
        if not result.changed:
            return
        # Only Railyard's modules name their changes.
        unnamed = "reboot" if action == "reboot" else f'the task "{task}"'
        for change in result.changes or [unnamed]:
            self._sections[_heading(change, in_check_mode)][shorten(change)].add(result.host)

    @property
    def changed_anything(self) -> bool:
        return bool(self._sections[DONE_ANYWAY])

    def lines(self) -> list[str]:
        lines = []
        for heading, changes in self._sections.items():
            if changes:
                lines += [heading, *_by_hosts(changes)]
        return lines

    def verdict(self) -> str:
        changing = self._hosts(CHANGE) | self._hosts(INTERRUPT)
        waiting = self._hosts(WAIT)
        verdict = f"{count(len(changing), 'host')} would change" if changing else "No host would change"
        return f"{verdict}, and {len(waiting)} would wait." if waiting else f"{verdict}."

    def _hosts(self, heading: str) -> set[str]:
        return {host for hosts in self._sections[heading].values() for host in hosts}


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _heading(change: str, in_check_mode: bool) -> str:
    if not in_check_mode:
        return DONE_ANYWAY
    return INTERRUPT if change.partition(" ")[0] in INTERRUPTING_VERBS else CHANGE


def _by_hosts(changes: dict[str, set[str]]) -> list[str]:
    """Changes that have the same hosts stand together, those with the most hosts first."""
    groups: dict[frozenset[str], list[str]] = defaultdict(list)
    for change, hosts in changes.items():
        groups[frozenset(hosts)].append(change)
    lines = []
    for group in sorted(groups, key=len, reverse=True):
        lines += [f"  {as_range(group)}", *(f"    {change}" for change in groups[group])]
    return lines
