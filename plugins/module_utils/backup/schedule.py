"""Takes a scheduled backup now, and then deletes the oldest scheduled backups beyond backup_keep."""

from __future__ import annotations

import argparse
import json
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from .. import metrics
from ..disk import write_atomically
from ..errors import Refusal
from . import calendar_event, controller, encryption, salvage, space
from .places import Places

FORMAT = 1
SETTINGS = Path("/etc/railyard/backup.json")
RECORD = Path("/var/lib/railyard-backup/last.json")
# Part of a scheduled backup's file name. Files without it are never deleted.
LABEL = ".scheduled"
# The time that a backup may take before it counts as overdue.
GRACE_SECONDS = 3600


class Record(TypedDict):
    format: int
    # 0 before the first success.
    succeeded_at: float
    path: str
    # Why the last attempt failed, or empty.
    error: str


def last() -> Record:
    """Returns the record of the last attempt. An unreadable record counts as no success, so that the alert fires."""
    with suppress(ValueError, TypeError, KeyError):
        found = json.loads(salvage.content(RECORD))
        if found["format"] == FORMAT:
            succeeded_at = float(found["succeeded_at"])
            return Record(format=FORMAT, succeeded_at=succeeded_at, path=str(found["path"]), error=str(found["error"]))
    return Record(format=FORMAT, succeeded_at=0, path="", error="")


def overdue_at(schedule: str, record: Record) -> float:
    """Returns when the next backup becomes overdue.

    That is 0, long past, if none has succeeded or none is due again.
    """
    due = calendar_event.next_after(schedule, record["succeeded_at"]) if record["succeeded_at"] else None
    return due + GRACE_SECONDS if due else 0


def status_lines() -> list[str]:
    """Returns the line about backups for the playbook status, or no line if no backup is scheduled."""
    if not SETTINGS.exists():
        return []
    try:
        schedule = _settings()["schedule"]
    except Refusal as error:
        return [f"Backup: {error}"]
    record = last()
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record["succeeded_at"]))
    if not record["succeeded_at"]:
        line = "Backup: NONE has succeeded yet."
    elif time.time() > overdue_at(schedule, record):
        line = f"Backup: OVERDUE. The last is of {when}: {record['path']}."
    else:
        line = f"Backup: the last is of {when}: {record['path']}."
    return [f"{line} The last attempt failed: {record['error']}" if record["error"] else line]


def expired(names: list[str], newest: str, keep: int) -> list[str]:
    """Returns the names to delete: scheduled backups beyond `keep`, and partial ones.

    `newest` has just been written, and is kept even if a wrong clock gave others later names.
    """
    cluster = re.sub(r"-\d{4}-\d\d-\d\dT\d{6}Z\..*", "", newest)
    archive = (
        rf"{re.escape(cluster)}-\d{{4}}-\d\d-\d\dT\d{{6}}Z{re.escape(LABEL)}\.tar\.gz({re.escape(encryption.SUFFIX)})?"
    )
    older = sorted((name for name in names if re.fullmatch(archive, name) and name != newest), reverse=True)
    return [*older[max(keep, 1) - 1 :], *(name for name in names if re.fullmatch(rf"\.{archive}\.part", name))]


def run(places: Places, settings: dict[str, Any]) -> Record:
    """Takes a backup and deletes the expired ones. An error goes into the record that it returns."""
    record, directory = last(), Path(settings["directory"])
    try:
        with space.writing_to(directory):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = controller.take(places, directory, settings["recipients"], LABEL)
        record = Record(format=FORMAT, succeeded_at=time.time(), path=str(path), error="")
        files = [each.name for each in directory.iterdir() if each.is_file() and not each.is_symlink()]
        for name in expired(files, path.name, settings["keep"]):
            (directory / name).unlink()
    except (Refusal, OSError) as error:
        record["error"] = str(error)
    return record


def publish(schedule: str, record: Record) -> None:
    """Publishes the times of the last success and of the next deadline as metrics."""
    samples: list[metrics.Sample] = [
        ("railyard_backup_last_success_timestamp_seconds", {}, record["succeeded_at"]),
        ("railyard_backup_overdue_timestamp_seconds", {}, overdue_at(schedule, record)),
    ]
    metrics.publish("backup", samples)


def _settings() -> dict[str, Any]:
    try:
        found = json.loads(SETTINGS.read_bytes())
        return {key: found[key] for key in ("schedule", "directory", "keep", "recipients")}
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Refusal(f"{SETTINGS} is damaged or missing. Run site.yml.") from error


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="railyard-backup", description=__doc__)
    parser.add_argument("--metrics", action="store_true", help="take none, and only publish when the last one was")
    arguments = parser.parse_args()
    # So that `systemctl stop` leaves no draft.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    try:
        settings = _settings()
        record = last() if arguments.metrics else run(Places(), settings)
        publish(settings["schedule"], record)
        if arguments.metrics:
            return None
        print(record["error"] or record["path"])
        write_atomically(RECORD, json.dumps(record).encode(), 0o644)
    except (Refusal, OSError) as error:
        return str(error)
    return "The backup failed." if record["error"] else None


if __name__ == "__main__":
    sys.exit(main())
