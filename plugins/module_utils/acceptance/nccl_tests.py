"""Reads the output of nccl-tests, as text or JSON, of one run or several."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..health.saved_output import json_documents
from ..verdicts import Result

_PREFIX = re.compile(r"^\s*(\d+: |\[\d+,\d+\]<std(out|err)>:)|\x1b\[[\d;]*m")
_FAILURE = re.compile(
    r"Test (CUDA|NCCL) failure.*|Test timeout.*|(Out of bounds values|Avg bus bandwidth)\s*: \S+ FAILED"
)
_RANK = re.compile(r"\s*#\s+Rank\s+(\d+) (?:.*? on\s+(\S+))?")
_ROW = re.compile(r"\s*\d+\s+\d+\s+[a-z]\w+\s.*\d\.\d+\s+\d+\.\d+\s")
_BROKEN_JSON = re.compile(r'"(version|start_time|nccl_version|results|bus_bw|out_of_bounds|okay)"\s*:|^\s*\{"', re.M)
# What a launcher or a shell says of a run that died before it printed anything.
_DIED = re.compile(
    r"srun: error: .*(Exited with|Killed|Terminated|Aborted).*|mpirun (detected|noticed) that.*"
    r"|Segmentation fault.*|error while loading shared libraries.*|_perf\S*: (command not found|No such file).*"
)
INCOMPLETE = Result("nccl", "unknown", "this is not the whole output of nccl-tests")
WITH_MPI = "build nccl-tests with MPI=1"


class Run(NamedTuple):
    # Out-of-place bus bandwidth in GB/s, by message size.
    curve: dict[int, float]
    ranks: int
    results: list[Result]
    hosts: frozenset[str] = frozenset()

    @property
    def busbw(self) -> float | None:
        """The bandwidth at the largest size. The average that the program prints spans all sizes, and says little."""
        return self.curve[max(self.curve)] if self.curve else None


def parse(text: str) -> Run:
    """Of several runs, it gives the figures of the slowest and the findings of all."""
    documents, rest = json_documents(text)
    runs = [_read_json(document) for document in documents if document.keys() & {"results", "nccl_version"}]
    text_runs, results = _read_text(rest)
    runs += text_runs
    results += [result for run in runs for result in run.results]
    if not runs or _BROKEN_JSON.search(rest):
        results.append(INCOMPLETE)
    if failures := [result for result in results if result.level == "fail"]:
        results = failures
    results = list(dict.fromkeys(results)) or _check_scope(runs)
    slowest = min(runs, key=lambda run: math.inf if run.busbw is None else run.busbw, default=Run({}, 0, []))
    return slowest._replace(results=results)


def _check_scope(runs: list[Run]) -> list[Result]:
    """Warns of runs that measured no link between hosts or GPUs, as happens when nccl-tests is built without MPI."""
    hosts = {host for run in runs for host in run.hosts}
    if len(hosts) > 1 and all(len(run.hosts) == 1 for run in runs):
        return [Result("nccl", "warn", "each host ran alone, so the fabric was not measured", f"for that, {WITH_MPI}")]
    if any(run.ranks == 1 and not run.busbw for run in runs):
        return [Result("nccl", "warn", "one rank ran alone, so no link was measured", f"give -g, or {WITH_MPI}")]
    return []


def _read_text(text: str) -> tuple[list[Run], list[Result]]:
    """A run ends with its average. Also returns what is wrong with the text as a whole."""
    runs: list[Run] = []
    rows: list[tuple[int, float, bool]] = []
    ranks: list[tuple[str, str]] = []
    columns: list[str] = []
    marks: Counter[str] = Counter()
    results = []
    for line in (_PREFIX.sub("", line) for line in text.splitlines()):
        words = line.split()
        if rank := _RANK.match(line):
            ranks.append((rank[1], rank[2] or ""))
        elif words[1:2] == ["nThread"] or "Collective test starting" in line:
            marks[words[1]] += 1
        elif words[1:3] == ["size", "count"] and "busbw" in words:
            columns = words[1:]
            marks["heading"] += 1
        elif "Avg bus bandwidth" in line:
            runs.append(_text_run(rows, ranks))
            rows, ranks = [], []
        elif row := _row(words, columns):
            rows.append(row)
        elif not columns and _ROW.match(line):
            results.append(INCOMPLETE)
    if max(marks.values(), default=0) > len(runs) or marks["heading"] < len(runs) or rows or ranks:
        results.append(INCOMPLETE)
    if rows or ranks:
        runs.append(_text_run(rows, ranks))
    if runs and not any(run.curve for run in runs):
        results.append(INCOMPLETE)
    if failure := _FAILURE.search(text):
        results.append(_failed(failure[0]))
    elif died := _DIED.search(text):
        results.append(Result("nccl", "unknown", f"a run ended early: {died[0][:200]}"))
    return runs, results


def _text_run(rows: list[tuple[int, float, bool]], ranks: list[tuple[str, str]]) -> Run:
    results = [_failed("wrong values")] if any(is_wrong for *_, is_wrong in rows) else []
    numbers = {number for number, _ in ranks}
    if len(set(ranks)) > len(numbers):
        results.append(Result("nccl", "unknown", "several hosts have the same rank, so each ran alone", WITH_MPI))
    return Run(_curve(row[:2] for row in rows), len(numbers), results, frozenset(host for _, host in ranks))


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


def _read_json(document: dict[str, Any]) -> Run:
    """Reads one JSON run. The file also holds the job's environment, which is left out because it may hold secrets."""
    try:
        rows = document.get("results") or []
        curve = _curve(
            (int(row["size"]), float((row.get("out_of_place") or row["in_place"])["bus_bw"])) for row in rows
        )
        bounds, average = document.get("out_of_bounds") or {}, document.get("average_bus_bandwidth") or {}
        halves = [row.get(half) or {} for row in rows for half in ("out_of_place", "in_place")]
        failures = [str(error) for error in document.get("errors") or [] if error]
        if bounds.get("count") or _is_false(bounds.get("okay")) or any(half.get("nwrong") for half in halves):
            failures.append("wrong values")
        if _is_false(average.get("okay")):
            failures.append("its average bus bandwidth is below the mark that it was given")
        devices = (document.get("config") or {}).get("devices") or []
        hosts = frozenset(str(device.get("hostname")) for device in devices if isinstance(device, dict))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        return Run({}, 0, [INCOMPLETE])
    if failures:
        return Run(curve, len(devices), [_failed("; ".join(failures))], hosts)
    return Run(curve, len(devices), [] if curve and bounds else [INCOMPLETE], hosts)


def _is_false(value: object) -> bool:
    """The program writes its booleans as strings."""
    return value is False or value == "false"


def _curve(points: Iterable[tuple[int, float]]) -> dict[int, float]:
    """Of a size that was measured more than once, the lowest figure counts."""
    curve: dict[int, float] = {}
    for size, busbw in points:
        if math.isfinite(busbw):
            curve[size] = min(busbw, curve.get(size, busbw))
    return curve


def _failed(cause: str) -> Result:
    return Result("nccl", "fail", f"the test failed: {cause[:300]}")
