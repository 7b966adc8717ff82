"""Mounts the file systems of /etc/railyard/mounts.json, and waits until each answers.

This file is installed on the hosts as a program, so it imports nothing of Railyard's.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, TypedDict

MOUNTS = Path("/etc/railyard/mounts.json")
ANSWER_SECONDS = 15


class Mounted(TypedDict):
    source: str
    fstype: str
    read_only: bool


def mount_table(text: str | None = None) -> dict[str, Mounted]:
    """From mountinfo, which a hung server cannot hold up. Of stacked mounts, the top one counts."""
    table = {}
    for line in (Path("/proc/self/mountinfo").read_text(errors="replace") if text is None else text).splitlines():
        own, _, of_file_system = line.partition(" - ")
        (path, options), (fstype, source, _) = own.split(" ")[4:6], of_file_system.split(" ")[:3]
        if fstype != "autofs":
            table[path] = Mounted(source=source, fstype=fstype, read_only="ro" in options.split(","))
    return table


def silent(paths: list[str]) -> list[str]:
    """Those that give no answer, or an error other than that they do not exist. All are asked at once."""
    asked = {
        path: subprocess.Popen(
            ["stat", "--file-system", "--", f"{path}/."],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={"PATH": os.defpath},
        )
        for path in paths
    }
    deadline, found = time.monotonic() + ANSWER_SECONDS, []
    for path, process in asked.items():
        try:
            complaint = process.communicate(timeout=max(0.1, deadline - time.monotonic()))[1]
        except subprocess.TimeoutExpired:
            process.kill()  # It may never die, so nothing waits for it.
            complaint = b"no answer"
        if complaint and b"No such file" not in complaint:
            found.append(path)
    return found


def has_files(path: str) -> bool:
    """Empty directories do not count: other mounts leave those behind."""
    directory = Path(path)
    return directory.is_dir() and any(
        not (entry.is_dir() and (os.path.ismount(entry) or not any(entry.iterdir()))) for entry in directory.iterdir()
    )


def problems(mounts: list[dict[str, Any]], start: bool) -> list[str]:
    hung = silent([mount["path"] for mount in mounts])
    found = [f"{path} does not answer" for path in hung]
    for mount in mounts:
        path = mount["path"]
        if path in hung or path in mount_table():
            continue
        if mount["unit"] and has_files(path) and not mount["hide_files"]:
            found.append(f"{path} has files, which a mount would hide")
        elif (
            not (start and mount["unit"])
            or subprocess.run(["systemctl", "start", mount["unit"]], check=False).returncode
        ):
            found.append(f"{path} is not mounted")
    return found


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=int, metavar="SECONDS", help="without it, only look")
    parser.add_argument("--external", action="store_true", help="only those that are managed elsewhere")
    arguments = parser.parse_args()
    mounts = [mount for mount in json.loads(MOUNTS.read_text()) if not (arguments.external and mount["unit"])]
    deadline = time.monotonic() + (arguments.wait or 0)
    while (found := problems(mounts, start=arguments.wait is not None)) and time.monotonic() < deadline:
        time.sleep(2)
    return f"error: {'; '.join(found)}" if found else None


if __name__ == "__main__":
    sys.exit(main())
