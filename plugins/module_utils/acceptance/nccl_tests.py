"""Reads the output of nccl-tests, as text or JSON."""

from __future__ import annotations

import json
import math
import re
from typing import Any, NamedTuple

from ..health.verdicts import Result

_PREFIX = re.compile(r"^\s*(\d+: |\[\d+,\d+\]<std(out|err)>:)|\x1b\[[\d;]*m")
_FAILURE = re.compile(r"Test (CUDA|NCCL) failure.*|Test timeout.*|Out of bounds values\s*: \d+ FAILED")


class Run(NamedTuple):
    # Out-of-place bus bandwidth in GB/s, by message size.
    curve: dict[int, float]
    ranks: int
    results: list[Result]

    @property
    def busbw(self) -> float | None:
        """The average that the program prints spans all sizes, and says little."""
        return self.curve[max(self.curve)] if self.curve else None


def parse(text: str) -> Run:
    return _parse_json(text) if text.lstrip().startswith("{") else _parse_text(text)


def _parse_text(text: str) -> Run:
    curve, ranks, wrong = {}, set(), False
    columns: list[str] = []
    is_whole = False
    for line in (_PREFIX.sub("", line) for line in text.splitlines()):
        words = line.split()
        if rank := re.match(r"\s*#\s+Rank\s+(\d+) ", line):
            ranks.add(rank[1])
        elif words[1:3] == ["size", "count"] and "busbw" in words:
            columns, is_whole = words[1:], False
        elif "Avg bus bandwidth" in line:
            is_whole = True
        elif row := _row(words, columns):
            curve[row[0]], wrong = row[1], wrong or row[2]
    failure = _FAILURE.search(text)
    return _run(curve, len(ranks), failure[0][:300] if failure else "wrong values" * wrong, is_whole)


def _row(words: list[str], columns: list[str]) -> tuple[int, float, bool] | None:
    if "time" not in columns and "cputime" not in columns:
        return None
    first = next(index for index, name in enumerate(columns) if name.endswith("time"))
    # Old releases leave the reduction blank where there is none.
    if "redop" in columns and len(words) > 3 and not words[3].isalpha():
        words = [*words[:3], "none", *words[3:]]
    if len(words) < len(columns) or not (words[0].isdecimal() and words[1].isdecimal()):
        return None
    try:
        busbw = float(words[columns.index("busbw", first)])
        checks = [word for word, name in zip(words, columns, strict=False) if name == "#wrong" and word != "N/A"]
        return (int(words[0]), busbw, any(map(float, checks))) if math.isfinite(busbw) else None
    except ValueError:
        return None


def _parse_json(text: str) -> Run:
    """The file also holds the environment, of which nothing is kept."""
    try:
        document: Any = json.loads(text)
        halves = {int(row["size"]): row.get("out_of_place") or row["in_place"] for row in document["results"]}
        curve = {size: float(half["bus_bw"]) for size, half in halves.items() if math.isfinite(float(half["bus_bw"]))}
        bounds = document.get("out_of_bounds") or {}
        errors = "; ".join(filter(None, map(str, document.get("errors") or [])))[:300]
        wrong = bounds.get("count") or any(half.get("nwrong") for half in halves.values())
        ranks = len((document.get("config") or {}).get("devices") or [])
        return _run(curve, ranks, errors or "wrong values" * bool(wrong), bool(bounds))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _run({}, 0, "", False)


def _run(curve: dict[int, float], ranks: int, failure: str, is_whole: bool) -> Run:
    if failure:
        return Run(curve, ranks, [Result("nccl", "fail", f"the test failed: {failure}")])
    if not (curve and is_whole):
        return Run(curve, ranks, [Result("nccl", "unknown", "this is not the whole output of nccl-tests")])
    return Run(curve, ranks, [])
