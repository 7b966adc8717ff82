"""Makes local disks into one RAID 0 and mounts it. It runs at each boot, because cloud disks come back blank.

This file is installed on the hosts as a program, so it imports nothing of Railyard's.
Usage: railyard-scratch MOUNT_POINT DEVICE_OR_PATTERN...
"""

from __future__ import annotations

import glob
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

NAME = "railyard-scratch"
BLOCK = Path("/sys/class/block")


class Disks(NamedTuple):
    ours: list[str]
    blank: list[str]
    problems: list[str]


def run(*argv: str) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800, check=False)
    if done.returncode:
        raise OSError(f"`{' '.join(argv)}` failed: {done.stderr.strip()}")
    return done.stdout


def signatures(device: str) -> list[dict[str, str]]:
    return list(json.loads(run("wipefs", "--no-act", "--json", device) or "{}").get("signatures", []))


def is_member(device: str) -> bool:
    return any(
        found["type"] == "linux_raid_member" and (found["label"] or "").rpartition(":")[2] == NAME
        for found in signatures(device)
    )


def why_not_blank(device: str) -> str | None:
    entry = BLOCK / Path(device).name
    if (entry / "partition").exists():
        return "is a partition"
    if any(entry.glob("*/partition")):
        return "has partitions"
    if holders := sorted(holder.name for holder in entry.glob("holders/*")):
        return f"is held by {', '.join(holders)}"
    if found := signatures(device):
        return f"has the signature {found[0]['type']}"
    try:
        os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
    except OSError:
        return "is in use"
    return None


def examine(patterns: list[str]) -> Disks:
    """Only reads."""
    matches = {pattern: glob.glob(pattern) for pattern in patterns}
    disks = Disks([], [], [f"{pattern} matches no disk" for pattern, paths in matches.items() if not paths])
    # udev gives one disk several names.
    for device, path in sorted({os.path.realpath(path): path for paths in matches.values() for path in paths}.items()):
        try:
            if not Path(device).is_block_device():
                disks.problems.append(f"{path} is no disk")
            elif is_member(device):
                disks.ours.append(device)
            elif reason := why_not_blank(device):
                disks.problems.append(f"{path} {reason}")
            else:
                disks.blank.append(device)
        except OSError as error:
            disks.problems.append(f"{path} cannot be read: {error}")
    return disks


def start_array(disks: Disks) -> str:
    array = f"/dev/md/{NAME}"
    if not disks.ours:
        if disks.problems:
            raise OSError(f"{'; '.join(disks.problems)}. No disk was touched.")
        options = ["--level=0", f"--raid-devices={len(disks.blank)}", f"--name={NAME}", "--homehost=any"]
        run("mdadm", "--create", array, "--run", "--force", *options, *disks.blank)
        return array
    # udev may have assembled it already, or be part of the way.
    subprocess.run(["udevadm", "settle"], check=False)
    holder = next((BLOCK / Path(disks.ours[0]).name).glob("holders/md*"), None)
    if holder and (holder / "md/array_state").read_text().strip() != "inactive":
        return f"/dev/{holder.name}"
    if holder:
        run("mdadm", "--stop", f"/dev/{holder.name}")
    run("mdadm", "--assemble", array, *disks.ours)
    return array


def main(path: str, *patterns: str) -> str | None:
    if os.path.ismount(path):
        return None
    try:
        array = start_array(examine(list(patterns)))
        if not signatures(array):
            run("mkfs.ext4", "-q", "-m", "0", "-L", NAME, array)
        Path(path).mkdir(parents=True, exist_ok=True)
        run("mount", "-o", "noatime,nosuid,nodev", array, path)
    except OSError as error:
        return f"error: {error}"
    # No job outlives a boot, and the epilogs of those that died with it never ran.
    for leftover in Path(path).iterdir():
        if leftover.name.isdigit():
            shutil.rmtree(leftover, ignore_errors=True)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
