"""A node's health history, which outlives reboots."""

from __future__ import annotations

import json
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ..disk import write_atomically
from ..errors import Refusal

FORMAT = 1
HISTORY = Path("/var/lib/railyard-health/history.jsonl")
WINDOW_SECONDS = 7 * 86400


class Entry(TypedDict):
    format: int
    time: float
    # drain, resume, reboot or clear.
    event: str
    # Each as CHECK:CODE.
    faults: list[str]
    reason: str


class History:
    """One JSON object a line. Without a path it is kept in memory alone."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.entries: list[Entry] = []
        for line in path.read_bytes().splitlines() if path and path.exists() else []:
            with suppress(ValueError, KeyError, TypeError, RecursionError):  # A line that a power cut left unfinished.
                entry = json.loads(line)
                if entry["format"] > FORMAT:
                    raise Refusal(f"{path} has format {entry['format']}, from a newer Railyard. Run that one's site.")
                if _is_sound(entry):
                    self.entries.append(entry)

    def add(self, now: float, event: str, faults: list[str], reason: str) -> bool:
        """Returns False if the entry could not be stored. It never raises, since a full disk must not stop a drain."""
        self.entries.append(Entry(format=FORMAT, time=now, event=event, faults=faults, reason=reason))
        if self._path is None:
            return True
        try:
            if not self._path.exists():
                write_atomically(self._path, b"", 0o644)
            last_line_is_torn = self._path.read_bytes()[-1:] not in (b"", b"\n")
            with self._path.open("a") as file:
                if last_line_is_torn:
                    file.write("\n")
                file.write(json.dumps(self.entries[-1]) + "\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            return False
        return True

    def since(self, *events: str) -> list[Entry]:
        """The entries after the last of these events."""
        last = max((index for index, entry in enumerate(self.entries) if entry["event"] in events), default=-1)
        return self.entries[last + 1 :]

    def recent(self, event: str, now: float) -> list[Entry]:
        return [each for each in self.since("clear") if each["event"] == event and each["time"] > now - WINDOW_SECONDS]

    def open_faults(self) -> set[str]:
        """The faults that have drained the node since it last returned to service."""
        return {fault for entry in self.since("resume") if entry["event"] == "drain" for fault in entry["faults"]}

    def strikes(self) -> Counter[str]:
        """For each check with an open fault, how many times that fault has drained the node within a week.

        The week ends at the last drain, not now, so waiting does not lower the count.
        """
        drains = [entry for entry in self.since("resume", "clear") if entry["event"] == "drain"]
        earlier = self.recent("drain", drains[-1]["time"]) if drains else []
        strikes: Counter[str] = Counter()
        for fault in {fault for entry in drains for fault in entry["faults"]}:
            check = fault.partition(":")[0]
            strikes[check] = max(strikes[check], sum(fault in entry["faults"] for entry in earlier))
        return strikes


def _is_sound(entry: dict[str, object]) -> bool:
    faults = entry["faults"]
    return (
        isinstance(entry["time"], (int, float))
        and isinstance(faults, list)
        and all(isinstance(text, str) for text in [entry["event"], entry["reason"], *faults])
    )
