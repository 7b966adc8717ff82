"""The program railyard-quotas, which gives each user of an exported directory their limit."""

from __future__ import annotations

import json
import pwd
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..record_files import read_checked
from ..records import QUOTA_SETTINGS

FORMAT = 1
# The uids whose limits this program has set, by mount point. It lifts no others.
RECORD = Path("/var/lib/railyard-quotas.json")
KIB_PER_GIB = 2**20
FIRST_UID, SYSTEM_UIDS = 1000, (64030, 65534)


class Quota(TypedDict):
    path: str
    gib: int
    # By login name. 0 means no limit.
    exceptions: dict[str, int]


def parse_limits(report: str) -> dict[int, int]:
    """Reads `repquota --no-names` into each uid's hard limit in KiB."""
    rows = re.findall(r"^#(\d+) +[-+]{2} +\d+ +\d+ +(\d+) ", report, re.MULTILINE)
    return {int(uid): int(limit) for uid, limit in rows}


def wanted_limits(quota: Quota, now: Mapping[int, int], uids: Mapping[str, int]) -> dict[int, int]:
    """`uids` has the exceptions who are known. While one is not, any uid may be theirs, so its limit stays."""
    is_sure = quota["exceptions"].keys() <= uids.keys()
    people = {uid: limit for uid, limit in now.items() if uid >= FIRST_UID and uid not in SYSTEM_UIDS}
    usual = {uid: quota["gib"] * KIB_PER_GIB if is_sure else limit for uid, limit in people.items()}
    return usual | {uids[name]: gib * KIB_PER_GIB for name, gib in quota["exceptions"].items() if name in uids}


def converge(quotas: list[Quota], check: bool) -> list[str]:
    """Returns one line for each change."""
    points = {_mount_point(quota["path"]): quota for quota in quotas}
    if len(points) < len(quotas):
        raise Refusal("Two exports with quotas share a file system, which has one limit for each user. Keep one quota.")
    owned = read_checked(RECORD, {"uids": dict}, "Delete it.")["uids"] if RECORD.exists() else {}
    changes = []
    for point in sorted({*points, *owned}):
        now, before = _limits(point), owned.get(point, [])
        wanted = (
            wanted_limits(points[point], now, _uids(points[point])) if point in points else dict.fromkeys(before, 0)
        )
        differences = {uid: limit for uid, limit in wanted.items() if now.get(uid, 0) != limit}
        changes += [
            f"limit uid {uid} to {limit // KIB_PER_GIB or 'no'} GiB on {point}" for uid, limit in differences.items()
        ]
        if check:
            continue
        owned[point] = sorted({*before, *differences})
        _save(owned)
        for uid, limit in differences.items():
            programs.output_of(["setquota", "--user", str(uid), "0", str(limit), "0", "0", point])
        if point not in points:
            del owned[point]
            _save(owned)
    return changes


def main() -> int:
    check = "--check" in sys.argv
    try:
        changes = converge(read_checked(Path(QUOTA_SETTINGS), {"quotas": list}, "Run site.yml.")["quotas"], check)
    except Refusal as error:
        print(error, file=sys.stderr)
        return 2
    sys.stdout.writelines(f"{change}\n" for change in changes)
    return 1 if check and changes else 0


def _save(owned: dict[str, list[int]]) -> None:
    write_atomically(RECORD, json.dumps({"format": FORMAT, "uids": owned}).encode())


def _mount_point(path: str) -> str:
    return programs.output_of(["findmnt", "--noheadings", "--output=TARGET", "--target", path]).splitlines()[0]


def _limits(point: str) -> dict[int, int]:
    # "on (accounting)" counts the use, but enforces no limit.
    if not programs.run(["quotaon", "-p", "-u", point]).stdout.strip().endswith(("is on", "is on (enforced)")):
        raise Refusal(
            f"User quotas are off on {point}. Turn them on, as docs/storage.md says, or remove user_quota_gib."
        )
    return parse_limits(programs.output_of(["repquota", "--user", "--no-names", point], 600))


def _uids(quota: Quota) -> dict[str, int]:
    uids = {}
    for name in quota["exceptions"]:
        with suppress(KeyError):
            uids[name] = pwd.getpwnam(name).pw_uid
    return uids
