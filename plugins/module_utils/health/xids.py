"""What the driver's messages in the kernel log mean for a node. A new Xid is a new row."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from .verdicts import REBOOT, REPAIR, Result

# Codes, their meaning, the level and the remedy.
_ROWS: tuple[tuple[tuple[int, ...], str, str, str], ...] = (
    ((8, 11, 13, 25, 31, 32, 39, 40, 41, 43, 45, 68, 69, 80, 94), "an application's error", "pass", ""),
    ((48, 171, 172), "double-bit memory error", "fail", REBOOT),
    ((54,), "auxiliary power is missing", "fail", REPAIR),
    ((63,), "a row is marked for remapping", "warn", "reboot when idle"),
    ((64,), "row remapping failed", "fail", REPAIR),
    ((74,), "NVLink error", "fail", REBOOT),
    ((79,), "fell off the bus", "fail", REBOOT),
    ((92,), "many single-bit memory errors", "warn", "tell the vendor"),
    ((95,), "uncontained memory error", "fail", REBOOT),
    ((46, 62, 109, 110, 158), "hung or halted", "fail", REBOOT),
    ((119, 120), "GSP failed", "fail", REBOOT),
    ((136, 140, 143, 155, 156), "needs a reset", "fail", REBOOT),
    ((121, 137, 157, 160, 161), "a link or retirement event", "warn", "look into it"),
)
XIDS = {code: tuple(row) for codes, *row in _ROWS for code in codes}
NVLINK5 = range(144, 151)
RECOVERY_ACTION = 154
_XID = re.compile(r"(NVRM: Xid|\bSXid) \((?:PCI:)?([0-9A-Fa-f:.]{5,20})[^)]{0,40}\): (\d{1,6}),?(.*)")
_LOST = re.compile(r"NVRM: (?:GPU (?:at )?(?:PCI:)?([0-9A-Fa-f:]{5,20}))?.{0,160}fallen off the bus")
# A user chooses a process's name.
_PROCESS = re.compile(r"name=[^,]*")


class Event(NamedTuple):
    # Xid for a GPU, SXid for an NVSwitch.
    kind: str
    code: int
    device: str
    text: str


def parse(line: str) -> Event | None:
    if found := _XID.search(line):
        return Event(found[1].removeprefix("NVRM: "), int(found[3]), found[2].lower(), _PROCESS.sub("", found[4]))
    if found := _LOST.search(line):
        return Event("Xid", 79, (found[1] or "").lower(), "")
    return None


def judge(event: Event, drain_on: Collection[int] = (), ignore: Collection[int] = ()) -> Result:
    is_fatal = re.search(r"(?<![\w-])Fatal\b", event.text) is not None
    if event.kind == "SXid" or event.code in NVLINK5:
        meaning, level, remedy = ("fatal NVLink error", "fail", REBOOT) if is_fatal else ("NVLink event", "warn", "")
    elif event.code == RECOVERY_ACTION:
        action = (re.findall(r"\(([^)]*)\)", event.text) or ["None"])[-1]
        meaning, level, remedy = (f"asks for {action}", "pass" if action == "None" else "fail", REBOOT)
    else:
        meaning, level, remedy = XIDS.get(event.code, ("not in Railyard's table", "warn", "see NVIDIA's catalogue"))
    if event.code in drain_on:
        level, remedy = "fail", remedy or REPAIR
    part = f"{'GPU' if event.kind == 'Xid' else 'NVSwitch'} {event.device}".strip()
    name = f"{event.kind} {event.code}"
    return Result("xid", "pass" if event.code in ignore else level, f"{part} {name} ({meaning})", remedy, name)
