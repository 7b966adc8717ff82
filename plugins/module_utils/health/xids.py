"""What the driver's messages in the kernel log mean for a node. A new Xid is a new row."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ..verdicts import REBOOT, REBOOT_WHEN_IDLE, REPAIR, Result

OF_APPLICATION = "an application's error"
# Codes, their meaning, the level and the remedy.
_ROWS: tuple[tuple[tuple[int, ...], str, str, str], ...] = (
    ((8, 11, 13, 25, 31, 32, 39, 40, 41, 43, 45, 68, 69, 80), OF_APPLICATION, "pass", ""),
    ((94,), "contained memory error", "pass", ""),
    # For these NVIDIA asks for a restart of the application, or for nothing.
    ((37, 38, 44, 60, 66, 67, 70, 71, 72, 75, 76, 77, 88, 89, 139, 141), "needs no action on the node", "pass", ""),
    ((*range(82, 87), *range(96, 108), *range(126, 136)), "needs no action on the node", "pass", ""),
    ((48, 171, 172), "double-bit memory error", "fail", REBOOT),
    ((54,), "auxiliary power is missing", "fail", REPAIR),
    ((63,), "a row is marked for remapping", "warn", REBOOT_WHEN_IDLE),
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
IMEX_REMEDY = "check nvidia-imex on the nodes of its NVLink domain"
_XID = re.compile(r"(NVRM: Xid|\bSXid) \((?:PCI:)?([0-9A-Fa-f:.]{5,20})[^)]{0,40}\): (\d{1,6}),?(.*)")
_LOST = re.compile(r"NVRM: (?:GPU (?:at )?(?:PCI:)?([0-9A-Fa-f:]{5,20}))?.{0,160}fallen off the bus")
# Users choose their processes' names, so a name must not affect the verdict.
_PROCESS = re.compile(r"name=[^,]{0,16}")
_CAUSE = re.compile(r"caused by (?:previous )?Xid (\d{1,6})")


class Event(NamedTuple):
    # Xid for a GPU, SXid for an NVSwitch.
    kind: str
    code: int
    device: str
    text: str


def parse(line: str) -> Event | None:
    if found := _XID.search(line):
        text = _PROCESS.sub("", found[4][:1000])
        return Event(found[1].removeprefix("NVRM: "), int(found[3]), found[2].lower(), text)
    if found := _LOST.search(line):
        return Event("Xid", 79, (found[1] or "").lower(), "")
    return None


def judge_action(action: str) -> tuple[str, str]:
    """The level and remedy for a GPU's recovery action. One node cannot recover an IMEX domain, so that only warns."""
    if action == "None":
        return "pass", ""
    return ("warn", IMEX_REMEDY) if "imex" in action.lower() else ("fail", REBOOT)


def judge(event: Event, drain_on: Collection[int] = (), ignore: Collection[int] = ()) -> Result:
    is_fatal = re.search(r"(?<![\w-])Fatal\b", event.text) is not None
    if event.kind == "SXid" or event.code in NVLINK5:
        meaning, level, remedy = ("fatal NVLink error", "fail", REBOOT) if is_fatal else ("NVLink event", "warn", "")
    elif event.code == RECOVERY_ACTION:
        action = (re.findall(r"\(([^)]*)\)", event.text) or ["None"])[-1]
        meaning, (level, remedy) = f"asks for {action}", judge_action(action)
    else:
        meaning, level, remedy = XIDS.get(event.code, ("not in Railyard's table", "warn", "see NVIDIA's catalogue"))
    if level == "pass" and (cause := _CAUSE.search(event.text)):
        # The cause's own line may be gone from the log.
        of_cause = judge(event._replace(code=int(cause[1]), text=""), drain_on, ignore)
        meaning, level, remedy = f"caused by Xid {cause[1]}", of_cause.level, of_cause.remedy
    if event.code in drain_on:
        level, remedy = "fail", remedy or REPAIR
    part = f"{'GPU' if event.kind == 'Xid' else 'NVSwitch'} {event.device}".strip()
    name = f"{event.kind} {event.code}"
    gpus = (event.device,) if event.kind == "Xid" and event.device else ()
    return Result("xid", "pass" if event.code in ignore else level, f"{part} {name} ({meaning})", remedy, name, gpus)
