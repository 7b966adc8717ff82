"""Faults that show in the kernel's log without an Xid. A new message is a new row."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..verdicts import REBOOT, REPAIR, Result
from .xids import Event

WARNING_SECONDS = 86400
REPEATED_XIDS = "repeated xids"
# Every pattern below holds one of these, so that a large log can be passed over quickly.
KEYWORDS = (
    "NVRM",
    "EDAC",
    "mce:",
    "nvme",
    "Port module event",
    "insufficient power",
    " LOCKUP",
    " lockup",
    "blocked for",
)
_BUS_ID = r"(?P<device>[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d)"
_EDAC = r"EDAC (?P<device>MC\d{1,4}): (?:(?P<count>\d{1,9}) )?"
_ADAPTER = rf"(?:mlx5_core {_BUS_ID}: .{{0,80}})?"


class Sign(NamedTuple):
    pattern: str
    check: str
    level: str
    part: str
    meaning: str
    remedy: str
    # Fewer than this many mean nothing.
    threshold: int = 1


SIGNS = {
    "init failed": Sign(
        rf"NVRM: (?:GPU {_BUS_ID}: )?.{{0,40}}(?:RmInitAdapter|rm_init_adapter) failed",
        check="xid",
        level="fail",
        part="GPU",
        meaning="cannot be started by the driver",
        remedy=REBOOT,
    ),
    "reset required": Sign(
        r"NVRM: .{0,400}(?:NV_ERR_RESET_REQUIRED|GPU marked for reset)",
        check="xid",
        level="fail",
        part="a GPU",
        meaning="needs a reset",
        remedy=REBOOT,
    ),
    "link discovery": Sign(
        r"NVRM: .{0,200}(?:postRxDetLinkMask failed|Failed to update Rx Detect Link mask)",
        check="xid",
        level="fail",
        part="a GPU",
        meaning="fails to discover its NVLinks",
        remedy=REBOOT,
    ),
    "uncorrected": Sign(
        rf"{_EDAC}UE\b|mce: Uncorrected hardware memory error",
        check="host_memory",
        level="fail",
        part="host memory",
        meaning="has an uncorrected error",
        remedy=REPAIR,
    ),
    "corrected": Sign(
        rf"{_EDAC}CE\b",
        check="host_memory",
        level="warn",
        part="host memory",
        meaning="has many corrected errors",
        remedy="plan to replace the module",
        threshold=10,
    ),
    "disk errors": Sign(
        r"(?:I/O|critical (?:medium|target)) error,? (?:on )?dev (?P<device>nvme\d{1,4})",
        check="nvme",
        level="warn",
        part="disk",
        meaning="has I/O errors",
        remedy="read its `nvme smart-log`",
    ),
    "disk disabled": Sign(
        r"nvme (?P<device>nvme\d{1,4}): Disabling device after reset failure",
        check="nvme",
        level="fail",
        part="disk",
        meaning="is disabled after a failed reset",
        remedy=REPAIR,
    ),
    "hard lockup": Sign(
        r"[Ww]atchdog.{0,40} hard LOCKUP",
        check="lockup",
        level="fail",
        part="a CPU",
        meaning="has locked up",
        remedy=REBOOT,
    ),
    "soft lockup": Sign(
        r"BUG: soft lockup - CPU#",
        check="lockup",
        level="warn",
        part="a CPU",
        meaning="was stuck in the kernel",
        remedy="read `journalctl -k`",
    ),
    # A slow file server causes these too, so they never drain.
    "hung task": Sign(
        r"INFO: task .{1,40} blocked for more than \d+ seconds",
        check="lockup",
        level="warn",
        part="processes",
        meaning="keep hanging in the kernel",
        remedy="read `journalctl -k`",
        threshold=3,
    ),
    # The follower of the log counts these itself, because one crash prints many lines.
    REPEATED_XIDS: Sign(
        "",
        check="xid",
        level="warn",
        part="GPU",
        meaning="keeps reporting Xid 13 or 31",
        remedy="test it with the playbook accept",
        threshold=3,
    ),
    "transceiver hot": Sign(
        rf"{_ADAPTER}Port module event.{{0,80}}High Temperature",
        check="adapter",
        level="warn",
        part="adapter",
        meaning="has an overheated transceiver",
        remedy="check its cooling",
    ),
    "slot power": Sign(
        rf"{_ADAPTER}Detected insufficient power on the PCIe slot",
        check="adapter",
        level="warn",
        part="adapter",
        meaning="reports too little power from its PCIe slot",
        remedy="check the slot's power limit",
    ),
}
CHECKS = tuple(dict.fromkeys(sign.check for sign in SIGNS.values()))
_PATTERNS = {kind: re.compile(sign.pattern) for kind, sign in SIGNS.items() if sign.pattern}


def parse(line: str) -> Event | None:
    """The event's kind is a key of SIGNS, and its code is the count of errors that the line reports."""
    for kind, pattern in _PATTERNS.items() if any(word in line for word in KEYWORDS) else ():
        if found := pattern.search(line):
            groups = found.groupdict()
            return Event(kind, int(groups.get("count") or 1), groups.get("device") or "", "")
    return None


def judge(kind: str, device: str, count: int) -> Result:
    sign = SIGNS[kind]
    text = " ".join(filter(None, (sign.part, device, sign.meaning)))
    return Result(sign.check, sign.level if count >= sign.threshold else "pass", text, sign.remedy, kind)


def has_lapsed(kind: str, count: int, first_seen: float, last_seen: float, now: float) -> bool:
    """A warning ends a day after its last line, and a count below the threshold a day after its first."""
    sign = SIGNS[kind]
    return sign.level == "warn" and now - (last_seen if count >= sign.threshold else first_seen) > WARNING_SECONDS
