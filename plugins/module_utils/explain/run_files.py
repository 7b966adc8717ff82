"""Gathers the nodes' reports on each run, and writes their sum into the run's accounting record."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import Refusal
from ..slurm import run_comments
from . import run_note
from .run_note import RunNote
from .watch import gravity

# A GPU is idle if at least this many samples were taken, and none was above this percentage.
FEWEST_SAMPLES, IDLE_PERCENT = 3, 2
KEPT_SECONDS = 7 * 86400
BATCH = 200
# A large job's nodes report over half a minute, and each change is a transaction in Slurm's database.
REWRITE_SECONDS = 10


def summed_up(reports: Iterable[Mapping[str, Any]]) -> RunNote:
    """Each node's last report counts."""
    latest = {report["node"]: report for report in reports}
    gpus = [use for report in latest.values() for use in report["gpus"]]
    fullest = max(gpus, key=lambda use: use["memory_mib"], default={"memory_mib": 0, "total_mib": 0})
    note = RunNote(
        nodes=len(latest),
        healthy_nodes=sum(each["afterwards"] in ("pass", "warn") and not each["fault"] for each in latest.values()),
        gpus=len(gpus),
        idle_gpus=sum(use["samples"] >= FEWEST_SAMPLES and use["busiest"] <= IDLE_PERCENT for use in gpus),
        gpu_busy=round(sum(use["busy_sum"] for use in gpus) / (sum(use["samples"] for use in gpus) or 1)),
        gpu_memory_mib=fullest["memory_mib"],
        gpu_memory_total_mib=fullest["total_mib"],
    )
    if not (faults := {node: report["fault"] for node, report in latest.items() if report["fault"]}):
        return note
    node = max(sorted(faults), key=lambda name: gravity(faults[name]))
    fault = faults[node]
    note = note._replace(fault_node=node, fault_check=fault["check"], fault_text=fault["text"])
    return note._replace(fault_time=fault["time"], fault_hit=int(fault["hit"]), fault_fatal=int(fault["fatal"]))


class RunFiles:
    """One file of reports for each run, and a mark while Slurm lacks the latest. So a restart loses nothing."""

    def __init__(self, home: Path) -> None:
        self._reports, self._waiting = home / "runs", home / "waiting"
        for folder in (self._reports, self._waiting):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._next_try: dict[str, float] = {}

    def add(self, report: Mapping[str, Any]) -> None:
        summed_up([report])  # A report that cannot be added up is refused now.
        name = f"{int(report['job'])}-{int(report['start'])}"
        with (self._reports / name).open("a") as file:
            file.write(f"\n{json.dumps(report)}\n")
        (self._waiting / name).touch()
        if report["fault"] and report["fault"]["hit"]:
            self._next_try.pop(name, None)

    def write_notes(self, now: float) -> None:
        """Raises Refusal while Slurm's accounting does not answer."""
        self._next_try = {name: due for name, due in list(self._next_try.items()) if due > now}
        names = [name for name in sorted(os.listdir(self._waiting)) if name not in self._next_try][:BATCH]
        entries = run_comments.entries({name.partition("-")[0] for name in names}) if names else []
        for name in names:
            self._next_try[name] = now + REWRITE_SECONDS
            number, _, start = name.partition("-")
            # The controller may not have sent this run to the accounting yet.
            runs = [each for each in entries if each.number == number and each.start and not 0 < each.end < int(start)]
            if run := min(runs, key=lambda each: abs(each.start - int(start)), default=None):
                latest = [each for each in entries if each.job == run.job][-1]
                entries[entries.index(latest)] = latest._replace(comment=self._write(name, run, latest.comment))

    def _write(self, name: str, run: run_comments.Entry, comment: str) -> str:
        """Takes and returns the comment of the job's latest record."""
        size = (self._reports / name).stat().st_size
        note, notes = summed_up(self._read(name)), run_note.read(comment)
        is_dull = run.state == "COMPLETED" and not note.gpus and not note.fault_node
        if not (is_dull or run_note.is_foreign(comment) or notes.get(run.key) == note):
            try:
                run_comments.write(run.job, changed := run_note.as_text(notes | {run.key: note}))
                comment = changed
            except Refusal as error:
                print(f"Job {run.job} gets its note later: {error}", flush=True)
                return comment
        (self._waiting / name).unlink()
        if (self._reports / name).stat().st_size != size:
            (self._waiting / name).touch()
        return comment

    def _read(self, name: str) -> list[dict[str, Any]]:
        reports = []
        for line in (self._reports / name).read_bytes().split(b"\n"):
            with suppress(ValueError):  # An empty line, or one that a full disk cut off.
                reports.append(json.loads(line))
        return reports

    def prune(self, now: float) -> None:
        for path in self._reports.iterdir():
            written, start = path.stat().st_mtime, int(path.name.partition("-")[2])
            # A run that goes on reports again when its age has doubled.
            if now - written > max(KEPT_SECONDS, 2 * (written - start)):
                (self._waiting / path.name).unlink(missing_ok=True)
                path.unlink()
