"""Turns ansible-runner's events into one line for each task, with its messages and diffs below it."""

from __future__ import annotations

import re
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TextIO

from railyard import events
from railyard.changes import ChangeList, count
from railyard.diffs import Diffs
from railyard.events import Event, Result
from railyard.host_ranges import as_range

# In a log, a task that takes longer than this says so at this interval.
QUIET_SECONDS = 30
CLEAR_LINE = "\r\x1b[K"
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
TASK_STARTS = ("playbook_on_task_start", "playbook_on_handler_task_start")
NOTICES = ("verbose", "warning", "error", "deprecated", "system_warning")
ITEM_RESULTS = ("runner_item_on_ok", "runner_item_on_failed")
OUTCOMES = {"runner_on_ok": "ok", "runner_on_failed": "failed", "runner_on_unreachable": "unreachable"}


@dataclass
class Task:
    """What has happened since the last task began."""

    name: str = ""
    started_on: set[str] = field(default_factory=set)
    running_on: set[str] = field(default_factory=set)
    changed_on: set[str] = field(default_factory=set)
    looped_on: set[str] = field(default_factory=set)
    outcomes: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)
    # Each distinct text, with the hosts that gave it.
    messages: dict[tuple[str, ...], set[str]] = field(default_factory=lambda: defaultdict(set))
    problems: dict[tuple[str, ...], set[str]] = field(default_factory=lambda: defaultdict(set))
    diffs: Diffs = field(default_factory=Diffs)

    def details(self) -> list[str]:
        lines = [*self.notices, *self.diffs.lines()]
        hosts_disagree = len({frozenset(hosts) for hosts in self.messages.values()}) > 1
        for message, hosts in self.messages.items():
            lines += _with_hosts(hosts, message) if hosts_disagree else message
        for problem, hosts in self.problems.items():
            lines += _with_hosts(hosts, problem)
        return lines

    def status(self) -> str:
        return ", ".join(f"{number} {outcome}" for outcome, number in sorted(self.outcomes.items()))

    def status_while_running(self) -> str:
        # A lone host often only stands for the controller, to which the task is delegated.
        where = f" on {as_range(self.running_on)}" if self.running_on and len(self.started_on) > 1 else ""
        return f"still running{where}"


class Progress:
    def __init__(self, output: TextIO, clock: Callable[[], float] = time.monotonic) -> None:
        self._output, self._clock = output, clock
        self._started = self._last_sign_of_life = self._last_redraw = clock()
        self._task = Task()
        self._is_dry_run = False
        self._in_check_mode: dict[str, bool] = {}
        self._diff_of_next_result: dict[str, object] = {}
        self._plays = self._plays_without_hosts = self._changes = 0
        self._change_list = ChangeList()

    def handle(self, event: Event) -> bool:
        kind, data = event["event"], event.get("event_data", {})
        if (in_check_mode := events.task_is_in_check_mode(event)) is not None:
            self._in_check_mode[data.get("task_uuid", "")] = in_check_mode
        if events.begins_a_dry_run(event):
            self._is_dry_run = True
        elif kind == "playbook_on_play_start":
            self._end_task()
            self._plays += 1
        elif kind == "playbook_on_no_hosts_matched":
            self._plays_without_hosts += 1
        elif kind in TASK_STARTS:
            self._end_task()
            self._task.name = data["task"].split(" : ")[-1]
            self._redraw()
        elif kind == "runner_on_start":
            self._task.started_on.add(data["host"])
            self._task.running_on.add(data["host"])
        elif kind == "runner_on_skipped":
            self._task.running_on.discard(data["host"])
        elif kind == "runner_on_file_diff":
            self._diff_of_next_result[data["host"]] = data["diff"]
        elif kind in ITEM_RESULTS:
            self._task.looped_on.add(data["host"])
            self._take_result(event, events.read_result(event))
        elif kind in OUTCOMES:
            self._end_host(event)
        elif kind in NOTICES:
            self._task.notices += events.printed_text(event).splitlines()
        self.tick()
        return False  # Tells ansible-runner not to write the event to disk.

    def tick(self) -> None:
        """Shows that the run is alive. Call it about once a second."""
        if self._output.isatty():
            if self._clock() - self._last_redraw >= 0.2:
                self._redraw()
        elif self._clock() - self._last_sign_of_life >= QUIET_SECONDS:
            self._print([self._line(self._task.status_while_running())])

    def finish(self, status: int) -> None:
        self._end_task()
        if self._plays and self._plays == self._plays_without_hosts:
            self._print(["No play has any host. Check the inventory and --limit."])
        if self._is_dry_run:
            self._print(["", *self._change_list.lines(), self._dry_run_verdict(status)])
        else:
            verdict = "Done" if status == 0 else f"Failed (exit status {status})"
            self._print([f"{verdict} after {self._elapsed()}, with {count(self._changes, 'change')}."])

    def _dry_run_verdict(self, status: int) -> str:
        if status:
            return (
                f"The dry run failed (exit status {status}) after {self._elapsed()}, so more may change than it shows."
            )
        assurance = "" if self._change_list.changed_anything else " and changed nothing"
        return f"The dry run took {self._elapsed()}{assurance}. {self._change_list.verdict()}"

    def _end_host(self, event: Event) -> None:
        host, outcome = event["event_data"]["host"], OUTCOMES[event["event"]]
        result = events.read_result(event)
        # A loop's last result repeats its items, unless the loop itself has failed.
        if host not in self._task.looped_on or (outcome != "ok" and not self._task.problems):
            self._take_result(event, result)
        if outcome == "ok" and (result.changed or host in self._task.changed_on):
            outcome = "would change" if self._only_predicts(event) else "changed"
        elif outcome == "ok" and result.pending:
            outcome = "waiting"
        self._task.outcomes[outcome] += 1
        self._task.running_on.discard(host)

    def _take_result(self, event: Event, result: Result) -> None:
        data = event["event_data"]
        action = data.get("task_action", "").rpartition(".")[2]
        diff = self._diff_of_next_result.pop(data["host"], None)
        if result.changed:
            self._task.changed_on.add(data["host"])
            self._task.diffs.add(result.host, diff, listed_later=result.changes if self._is_dry_run else ())
        if self._is_dry_run:
            self._change_list.add(result, data.get("task", self._task.name), action, self._only_predicts(event))
        for warning in result.warnings:
            self._task.problems[(f"Warning: {warning}",)].add(result.host)
        if not event["event"].endswith("_ok"):
            self._task.problems[tuple(result.message)].add(result.host)
        elif action == "debug":
            self._task.messages[tuple(result.message)].add(result.host)

    def _only_predicts(self, event: Event) -> bool:
        return self._in_check_mode.get(event["event_data"].get("task_uuid", ""), self._is_dry_run)

    def _end_task(self) -> None:
        task, details = self._task, self._task.details()
        if not task.name:
            self._print(details)
        elif details or (task.outcomes and not task.name.startswith("Validating arguments")):
            self._print([self._line(task.status()), *(f"    {line}" for line in details)])
        self._changes += task.outcomes["changed"]
        self._task = Task()

    def _redraw(self) -> None:
        if self._output.isatty():
            status = ", ".join(filter(None, [self._task.status(), self._task.status_while_running()]))
            # A line that wraps could not be drawn over.
            line = self._line(status)[: shutil.get_terminal_size().columns - 1]
            print(CLEAR_LINE + _printable(line), end="", file=self._output, flush=True)
            self._last_redraw = self._clock()

    def _print(self, lines: list[str]) -> None:
        if lines:
            start = CLEAR_LINE if self._output.isatty() else ""
            print(start + _printable("\n".join(lines)), file=self._output, flush=True)
            self._last_sign_of_life = self._clock()

    def _line(self, status: str) -> str:
        return f"{self._elapsed():>5}  {self._task.name or 'Preparing':<52} {status}"

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(self._clock() - self._started), 60)
        return f"{minutes}:{seconds:02}"


def _with_hosts(hosts: set[str], lines: tuple[str, ...]) -> list[str]:
    names = as_range(hosts)
    return [f"{names}: {line}" for line in lines]


def _printable(text: str) -> str:
    """Text from a host's file must not steer the terminal."""
    return CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)
