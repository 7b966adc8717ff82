"""Turns ansible-runner's events into one line a task."""

from __future__ import annotations

import re
import time
from collections import Counter
from typing import Any, TextIO

COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
NOTICES = ("verbose", "warning", "error", "deprecated", "system_warning", "runner_on_file_diff", "playbook_on_no_hosts")


class Progress:
    def __init__(self, output: TextIO) -> None:
        self._output = output
        self._started = time.monotonic()
        self._task = ""
        self._counts: Counter[str] = Counter()
        self._notes: list[str] = []
        self._changes = 0

    def handle(self, event: dict[str, Any]) -> bool:
        kind, data = event["event"], event.get("event_data", {})
        result = data.get("res") or {}
        if kind in ("playbook_on_task_start", "playbook_on_handler_task_start"):
            self._end_task()
            self._task = data["task"].split(" : ")[-1]
        elif kind == "runner_on_ok":
            self._counts["changed" if result.get("changed") else "ok"] += 1
            if data.get("task_action", "").rpartition(".")[2] == "debug":
                self._notes += _lines(result.get("msg", ""))
        elif kind in ("runner_on_failed", "runner_on_unreachable"):
            self._counts[kind.removeprefix("runner_on_")] += 1
            self._notes += [f"{data['host']}: {line}" for line in _lines(result.get("msg") or result.get("censored"))]
        elif kind.startswith(NOTICES):
            self._notes += _lines(COLOUR_CODE.sub("", event.get("stdout", "")).strip())
        if self._task and self._output.isatty():
            print(f"\r\x1b[K{self._line()}", end="", file=self._output, flush=True)
        return False  # Tells ansible-runner not to write the event to disk.

    def finish(self, status: int) -> None:
        self._end_task()
        verdict = "Done" if status == 0 else f"Failed (exit status {status})"
        print(f"{verdict} after {self._elapsed()}, with {self._changes} changes.", file=self._output)

    def _end_task(self) -> None:
        if self._output.isatty():
            print("\r\x1b[K", end="", file=self._output)
        if self._notes or (self._counts and not self._task.startswith("Validating arguments")):
            print(self._line(), file=self._output)
        for note in self._notes:
            print(f"    {note}", file=self._output)
        self._output.flush()
        self._changes += self._counts["changed"]
        self._task, self._counts, self._notes = "", Counter(), []

    def _line(self) -> str:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(self._counts.items()))
        return f"{self._elapsed():>5}  {self._task:<52} {counts}"

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        return f"{minutes}:{seconds:02}"


def _lines(message: object) -> list[str]:
    return [str(line) for line in message] if isinstance(message, list) else str(message or "").splitlines()
