"""Reading the kernel's log: a saved one of any size, or the running kernel's."""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..store import write_atomically
from ..text import encoding_of
from . import xids
from .verdicts import Result, summed_up

CHUNK_BYTES = 2**20
MAX_LINE = 4096
MAX_RESULTS = 1000
# A time stamp of dmesg in its forms, a record of /dev/kmsg, or a line of the journal.
_KERNEL_LINE = re.compile(
    r"^[> ]*(<\d+>)?(\[ *\d+\.\d+\]|\[\w{3} \w{3} +\d+ [\d:]+ \d{4}\]|\d+,\d+,\d+,[^;\n]{1,80};"
    r"|\d{4}-\d\d-\d\dT[\d:]+,\d{6}\S* |kern +:)|\bkernel: |NVRM: ",
    re.MULTILINE,
)
_CUT_XID = re.compile(r"Xid(?!.*\): \d+, pid=[^,]*, name=[^,]*, .)|NVRM:? ?(Xi?)?$")
_RECORD = re.compile(r"(\d+),(\d+),[^;]*;(.*)")
# The driver sets every GPU up anew when it loads.
DRIVER_LOADS = "NVRM: loading NVIDIA"


def inspect(file: IO[bytes]) -> dict[str, Any]:
    results: dict[Result, None] = {}
    codes: dict[str, set[int]] = {"Xid": set(), "SXid": set()}
    is_log, last = False, "\n"
    for last in _blocks(file):
        is_log = is_log or _KERNEL_LINE.search(last) is not None
        for line in last.splitlines() if "Xid" in last or "off the bus" in last else []:
            if event := xids.parse(line[:MAX_LINE]):
                is_log = True
                codes[event.kind].add(event.code)
                result = xids.judge(event)
                if len(results) < MAX_RESULTS * (2 if result.level == "fail" else 1):
                    results[result] = None
    if not is_log:
        results[Result("xid", "unknown", "this is not a kernel log", "give the output of dmesg")] = None
    elif not last.endswith("\n"):
        # Editors drop the last line break too. A line that hardly began, or an Xid's, is more than that.
        level = "warn" if _KERNEL_LINE.search(last) and not _CUT_XID.search(last) else "unknown"
        results[Result("xid", level, "the log ends in mid-line, so it may be cut off")] = None
    return summed_up(list(results), xids=sorted(codes["Xid"]), sxids=sorted(codes["SXid"]))


def _blocks(file: IO[bytes]) -> Iterator[str]:
    """Whole lines, but for the end of the file and for a line longer than any kernel's."""
    chunk, rest = file.read(CHUNK_BYTES), ""
    encoding = encoding_of(chunk)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    while chunk:
        text = rest + decoder.decode(chunk).replace("\r", "\n").replace("\u00a0", " ")
        end = text.rfind("\n") + 1
        rest = text[end:][-MAX_LINE:]
        if end:
            yield text[:end]
        chunk = file.read(CHUNK_BYTES)
    if rest.strip():
        yield rest


class Follower:
    """Keeps what it has seen in a file that a reboot clears, because the kernel's buffer is a ring."""

    def __init__(self, device: Path, state: Path, drain_on: Collection[int], ignore: Collection[int]) -> None:
        self._device, self._state, self._rules = device, state, (drain_on, ignore)
        self._descriptor: int | None = None
        self._sequence, self._rest = -1, ""
        self._events: dict[Result, xids.Event] = {}
        with suppress(OSError, ValueError):
            self._sequence, events = json.loads(state.read_text())
            for event in events:
                self._note(xids.Event(*event))

    def results(self) -> list[Result]:
        try:
            self._read()
        except OSError as error:
            return [*self._events, Result("xid", "unknown", f"{self._device} cannot be read ({error.strerror})")]
        return [*self._events, Result("xid", "pass")]

    def forget(self) -> None:
        self._events.clear()
        self._save()

    def _read(self) -> None:
        if self._descriptor is None:
            self._descriptor = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK)
        before = list(self._events)
        with suppress(BlockingIOError):
            while True:
                with suppress(BrokenPipeError):  # The ring has overtaken this reader, which goes on from its start.
                    if not (data := os.read(self._descriptor, 8192)):
                        break
                    *lines, self._rest = (self._rest + data.decode(errors="replace")).split("\n")
                    for line in lines:
                        self._take(line)
        if list(self._events) != before:
            self._save()

    def _take(self, line: str) -> None:
        record = _RECORD.match(line)
        # Priorities from 8 up are those of programs that write to the log.
        if not record or int(record[1]) >= 8 or int(record[2]) <= self._sequence:
            return
        self._sequence = int(record[2])
        if record[3].startswith(DRIVER_LOADS):
            self._events.clear()
        elif event := xids.parse(record[3]):
            self._note(event)

    def _note(self, event: xids.Event) -> None:
        if (result := xids.judge(event, *self._rules)).level != "pass":
            self._events.setdefault(result, event)

    def _save(self) -> None:
        write_atomically(self._state, json.dumps([self._sequence, list(self._events.values())]).encode())
