"""Reading the kernel's log: a saved one of any size, or the running kernel's."""

from __future__ import annotations

import codecs
import json
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..disk import write_atomically
from ..text import encoding_of
from ..verdicts import Result, summed_up
from . import kernel_signs, xids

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
STATE_FORMAT = 2
APPLICATION_XIDS = (13, 31)
# Lines that follow each other this closely come from one crash.
CRASH_SECONDS = 60
# These lines quote names that a user chooses.
_ABOUT_A_PROGRAM = re.compile(r"\]: segfault at |\btraps: |\baudit: ")


def _parse(line: str) -> xids.Event | None:
    event = xids.parse(line) or kernel_signs.parse(line)
    return None if event and _ABOUT_A_PROGRAM.search(line) else event


def inspect(file: IO[bytes]) -> dict[str, Any]:
    results: dict[Result, None] = {}
    codes: dict[str, set[int]] = {"Xid": set(), "SXid": set()}
    signs: Counter[tuple[str, str]] = Counter()
    is_log, last = False, "\n"
    for last in _blocks(file):
        is_log = is_log or _KERNEL_LINE.search(last) is not None
        is_of_interest = any(word in last for word in ("Xid", *kernel_signs.KEYWORDS))
        for event in filter(None, map(_parse, last.split("\n") if is_of_interest else [])):
            is_log = True
            if event.kind in kernel_signs.SIGNS:
                signs[event.kind, event.device if len(signs) < MAX_RESULTS else ""] += event.code
                continue
            codes[event.kind].add(event.code)
            result = xids.judge(event)
            if result.level != "pass" and len(results) < MAX_RESULTS * (2 if result.level == "fail" else 1):
                results[result] = None
    results |= {kernel_signs.judge(kind, device, count): None for (kind, device), count in signs.items()}
    if not is_log:
        results[Result("xid", "unknown", "this is not a kernel log", "give the output of dmesg")] = None
    elif not last.endswith("\n"):
        # Editors drop the last line break too. A line that hardly began, or an Xid's, is more than that.
        level = "warn" if _KERNEL_LINE.search(last) and not _CUT_XID.search(last) else "unknown"
        results[Result("xid", level, "the log ends in mid-line, so it may be cut off")] = None
    return summed_up(list(results), xids=sorted(codes["Xid"]), sxids=sorted(codes["SXid"]))


def _blocks(file: IO[bytes]) -> Iterator[str]:
    """Yields the text in blocks of whole lines. The last block may end in mid-line, and overlong lines are cut."""
    chunk, rest = file.read(CHUNK_BYTES), ""
    encoding = encoding_of(chunk)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    while chunk:
        text = rest + decoder.decode(chunk).replace("\r", "\n").replace("\u00a0", " ")
        # A crash leaves a run of zero bytes in a log file.
        text = text.replace("\0", "")
        end = text.rfind("\n") + 1
        rest = text[end:][-MAX_LINE:]
        if end:
            yield text[:end]
        chunk = file.read(CHUNK_BYTES)
    if rest.strip():
        yield rest


class Follower:
    """Follows the running kernel's log. The kernel overwrites old messages, so findings are also kept in a file."""

    def __init__(self, device: Path, state: Path, drain_on: Collection[int], ignore: Collection[int]) -> None:
        self._device, self._state, self._rules = device, state, (drain_on, ignore)
        self._descriptor: int | None = None
        self._sequence, self._rest = -1, ""
        self._events: dict[Result, xids.Event] = {}
        # For each sign and device: its count, and when it was first and last read, on the monotonic clock.
        self._signs: dict[tuple[str, str], tuple[int, float, float]] = {}
        try:
            self._load()
        except (OSError, ValueError, TypeError, LookupError):
            # What the ring still holds is read again.
            self._sequence = -1
            self._signs.clear()

    def results(self) -> list[Result]:
        try:
            self._read()
            reading = [Result(check, "pass") for check in kernel_signs.CHECKS]
        except OSError as error:
            reading = [Result("xid", "unknown", f"{self._device} cannot be read ({error.strerror})")]
        now = time.monotonic()
        self._signs = {
            key: seen for key, seen in self._signs.items() if not kernel_signs.has_lapsed(key[0], *seen, now)
        }
        counts = {key: count for key, (count, *_) in self._signs.items()}
        # A faulty program crashes on every GPU that it gets, so only a GPU that stands alone is suspect.
        repeating = [key for key, count in counts.items() if key[0] == kernel_signs.REPEATED_XIDS and count > 1]
        ignored = repeating if len(repeating) > 1 else []
        signs = (kernel_signs.judge(*key, count) for key, count in counts.items() if key not in ignored)
        return [*self._events, *(result for result in signs if result.level != "pass"), *reading]

    def forget(self) -> None:
        self._events.clear()
        self._signs.clear()
        self._save()

    def forget_gpus(self) -> None:
        self._events.clear()
        self._signs = {key: seen for key, seen in self._signs.items() if kernel_signs.SIGNS[key[0]].check != "xid"}
        self._save()

    def _read(self) -> None:
        if self._descriptor is None:
            self._descriptor = os.open(self._device, os.O_RDONLY | os.O_NONBLOCK)
        before = (list(self._events), dict(self._signs))
        with suppress(BlockingIOError):
            while True:
                with suppress(BrokenPipeError):  # The ring has overtaken this reader, which goes on from its start.
                    if not (data := os.read(self._descriptor, 8192)):
                        break
                    *lines, self._rest = (self._rest + data.decode(errors="replace")).split("\n")
                    for line in lines:
                        self._take(line)
        if (list(self._events), self._signs) != before:
            self._save()

    def _take(self, line: str) -> None:
        record = _RECORD.match(line)
        # Priorities from 8 up are those of programs that write to the log.
        if not record or int(record[1]) >= 8 or int(record[2]) <= self._sequence:
            return
        self._sequence = int(record[2])
        if record[3].startswith(DRIVER_LOADS):
            self.forget_gpus()
        elif (event := _parse(record[3])) and event.kind in kernel_signs.SIGNS:
            self._count(event.kind, event.device, event.code)
        elif event:
            self._note(event)
            if event.kind == "Xid" and event.code in APPLICATION_XIDS and event.code not in self._rules[1]:
                earlier = self._signs.get((kernel_signs.REPEATED_XIDS, event.device))
                is_new_crash = earlier is None or time.monotonic() - earlier[2] > CRASH_SECONDS
                self._count(kernel_signs.REPEATED_XIDS, event.device, int(is_new_crash))

    def _count(self, kind: str, device: str, errors: int) -> None:
        now = time.monotonic()
        count, first, _ = self._signs.get((kind, device), (0, now, now))
        self._signs[kind, device] = (count + errors, first, now)

    def _note(self, event: xids.Event) -> None:
        if (result := xids.judge(event, *self._rules)).level != "pass":
            self._events.setdefault(result, event)

    def _load(self) -> None:
        state = json.loads(self._state.read_bytes())
        if isinstance(state, list):  # Format 1 has only Xids.
            state = {"sequence": state[0], "xids": state[1], "signs": []}
        self._sequence = int(state["sequence"])
        for event in state["xids"]:
            self._note(xids.Event(*event))
        for kind, device, count, first, last in state["signs"]:
            if kind in kernel_signs.SIGNS:
                self._signs[kind, device] = (int(count), float(first), float(last))

    def _save(self) -> None:
        state = {"format": STATE_FORMAT, "sequence": self._sequence, "xids": list(self._events.values())}
        state["signs"] = [[*key, *seen] for key, seen in self._signs.items()]
        # What is in memory still drains the node.
        with suppress(OSError):
            write_atomically(self._state, json.dumps(state).encode())
