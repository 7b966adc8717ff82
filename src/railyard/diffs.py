"""Gathers one task's diffs from all hosts, to show each distinct one once."""

from __future__ import annotations

import difflib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from railyard.changes import OWN_CODE, OWN_CODE_CHANGE, shorten
from railyard.host_ranges import as_range

Lines = tuple[str, ...]
# Ansible's own modules set these in place of the text.
NOT_TEXT = ("src_binary", "dst_binary", "src_larger", "dst_larger")
NOT_SHOWN = ("(binary or too large, so no diff)",)


@dataclass
class _Shared:
    lines: Lines
    hosts: set[str] = field(default_factory=set)


class Diffs:
    def __init__(self) -> None:
        self._distinct: dict[tuple[str, Lines], _Shared] = {}

    def add(self, host: str, diffs: object, listed_later: Collection[str]) -> None:
        """`listed_later` are the changes that the closing list names, and that need no line here."""
        for diff in diffs if isinstance(diffs, list) else [diffs]:
            if not isinstance(diff, Mapping):
                continue
            if (note := str(diff.get("prepared") or "").strip()) and note not in listed_later:
                title, *rest = shorten(note).splitlines()
                self._keep(host, title, tuple(rest), tuple(rest))
            path = str(diff.get("after_header") or diff.get("before_header") or _path_in(diff.get("after")))
            if OWN_CODE.match(path):
                if not listed_later:
                    self._keep(host, OWN_CODE_CHANGE, (), ())
            elif lines := _compare(diff):
                # Hosts share a diff when the same lines go and come, whatever else their files hold.
                edits = tuple(line for line in lines if line.startswith(("+", "-")))
                self._keep(host, path, edits, lines)

    def lines(self) -> list[str]:
        lines = []
        for (title, _), shared in self._distinct.items():
            lines.append(f"{as_range(shared.hosts)}: {title}".rstrip())
            lines += [f"  {line}" for line in shared.lines]
        return lines

    def _keep(self, host: str, title: str, edits: Lines, lines: Lines) -> None:
        self._distinct.setdefault((title, edits), _Shared(lines)).hosts.add(host)


def _path_in(attributes: object) -> str:
    """The module `file` compares attributes, of which the path is one."""
    return str(attributes.get("path", "")) if isinstance(attributes, Mapping) else ""


def _compare(diff: Mapping[str, object]) -> Lines:
    if any(key in diff for key in NOT_TEXT):
        return NOT_SHOWN
    return _unified(_as_text(diff.get("before")), _as_text(diff.get("after")))


def _as_text(side: object) -> str:
    if side is None or isinstance(side, str):
        return side or ""
    return json.dumps(side, indent=2, sort_keys=True) + "\n"


@lru_cache(maxsize=256)  # Most hosts have the same two texts.
def _unified(before: str, after: str) -> Lines:
    if before != after and "\0" in before + after:
        return NOT_SHOWN
    lines = []
    # The first two lines would only name the file.
    for line in list(difflib.unified_diff(before.splitlines(keepends=True), after.splitlines(keepends=True)))[2:]:
        lines.append(line.removesuffix("\n"))
        if not line.endswith("\n"):
            lines.append("\\ No newline at end of file")
    return tuple(lines)
