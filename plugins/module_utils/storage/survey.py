"""Reads the state of a host's mount points and scratch disks. It changes nothing, and a hung mount cannot block it."""

from __future__ import annotations

import os
from pathlib import Path

from ..hardware import processors, sysfs
from ..records import MountPoint, StorageStatus
from ..text import HEADER
from . import mounts, scratch

UNITS = Path("/etc/systemd/system")


def read_storage(sysfs_root: Path, paths: list[str], scratch_devices: list[str], with_cores: bool) -> StorageStatus:
    hung, table = mounts.silent(paths), mounts.mount_table()
    disks = scratch.examine(scratch_devices)
    late = [f"{device} is not part of the array that the others form" for device in disks.blank if disks.ours]
    return StorageStatus(
        points={
            path: MountPoint(
                mounted=table.get(path),
                answers=path not in hung,
                is_link=path not in hung and os.path.realpath(path) != path,
                has_files=path not in hung and path not in table and mounts.has_files(path),
            )
            for path in paths
        },
        in_use=mounts.MOUNTS.exists(),
        has_weka=os.path.exists("/usr/bin/weka"),
        own_units=[unit.name for unit in sorted(UNITS.glob("*.mount")) if sysfs.read_text(unit).startswith(HEADER)],
        scratch_problems=disks.problems + late,
        scratch_exists=bool(disks.ours),
        cores=processors.read_cores(sysfs_root) if with_cores else [],
    )
