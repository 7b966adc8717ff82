"""Which processes use this host's GPUs and Railyard's mounts.

It reads only /proc, and never a path on a mount or a GPU, so a dead file server or a hung driver is not asked anything.
"""

from __future__ import annotations

import errno
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import Refusal, some_of
from ..storage import mounts

PROCESSES = Path("/proc")
GPU_DEVICE = re.compile(r"/dev/nvidia\d+")
# These hold the devices open whether or not anybody computes. nvidia-smi is there because monitoring runs it.
NVIDIA_PROGRAMS = (
    "nvidia-persistenced",
    "nv-fabricmanager",
    "nv-hostengine",
    "dcgm-exporter",
    "nvidia-imex",
    "nvidia-powerd",
    "nvidia-gridd",
    "nvidia-smi",
)
# The kernel cuts a process's name to this length.
NAME_LENGTH = 15
# What /proc answers about a process that has ended, a zombie or a kernel thread.
GONE = (errno.ENOENT, errno.ESRCH, errno.EINVAL)


class Mount(NamedTuple):
    """One line of mountinfo."""

    device: str
    # The directory of the file system that is mounted, and where.
    root: PurePosixPath
    path: PurePosixPath


def gpus_in_use() -> list[str]:
    """One line for each GPU that is in use. Raises Refusal when it cannot tell."""
    if not re.search(r"^ *\d+ nvidia", _read(PROCESSES / "devices"), re.MULTILINE):
        return []  # Without NVIDIA's driver, nothing can have a GPU open.
    ignored = {name[:NAME_LENGTH] for name in NVIDIA_PROGRAMS}

    def gpus_of(process: Path) -> set[str]:
        if _name(process) in ignored:
            return set()
        return {found[0] for path in _open_files(process) if (found := GPU_DEVICE.match(path))}

    return _describe_users(gpus_of)


def mounts_in_use() -> list[str]:
    """One line for each of Railyard's mounts that is in use. Raises Refusal when it cannot tell."""
    paths = _railyard_mount_points()
    watched = [mount for mount in _parse_mounts(_read(PROCESSES / "self/mountinfo")) if str(mount.path) in paths]
    if not watched:
        return []
    # The operator's own session usually has its working directory in /home.
    this_run = _this_process_and_ancestors()

    def mounts_of(process: Path) -> set[str]:
        if process.name in this_run:
            return set()
        # A container sees the same file system under another path.
        aliases = [
            (str(seen.path).rstrip("/") + "/", str(mount.path))
            for seen in _parse_mounts(_text(process / "mountinfo"))
            for mount in watched
            if seen.device == mount.device and seen.root.is_relative_to(mount.root)
        ]
        if not aliases:
            return set()
        files = [*_open_files(process), *_targets([process / "cwd"]), *_mapped_files(process)]
        return {path for prefix, path in aliases if any(f"{file}/".startswith(prefix) for file in files)}

    return _describe_users(mounts_of)


def _describe_users(used_by: Callable[[Path], set[str]]) -> list[str]:
    users: dict[str, list[str]] = {}
    unreadable = []
    for process in sorted(PROCESSES.glob("[0-9]*"), key=lambda path: int(path.name)):
        try:
            for thing in used_by(process):
                users.setdefault(thing, []).append(f"{_name(process)} (pid {process.name})")
        except OSError as error:
            if error.errno not in GONE and process.exists():
                unreadable.append(process.name)
    if unreadable and not users:
        raise Refusal(
            f"The open files of process {some_of(unreadable, 3)} cannot be read. "
            "Run as root, and in a container add the capability SYS_PTRACE."
        )
    return [f"{thing} is in use by {some_of(names, 3)}" for thing, names in sorted(users.items())]


def _railyard_mount_points() -> set[str]:
    """Those without a unit are mounted by somebody else."""
    try:
        return {mount["path"] for mount in json.loads(mounts.MOUNTS.read_bytes()) if mount["unit"]}
    except FileNotFoundError:
        return set()
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Refusal(f"{mounts.MOUNTS} is damaged. Once nothing uses the mounts, delete that file.") from error


def _parse_mounts(mountinfo: str) -> list[Mount]:
    def path(field: str) -> PurePosixPath:
        return PurePosixPath(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field))

    rows = (line.split(" ") for line in mountinfo.split("\n") if line)
    return [Mount(device=row[2], root=path(row[3]), path=path(row[4])) for row in rows]


def _this_process_and_ancestors() -> set[str]:
    pids, pid = set(), str(os.getpid())
    with suppress(OSError):
        while pid != "0":
            pids.add(pid)
            # The parent's id is the second field after the name, which is in brackets and may hold spaces.
            pid = _text(PROCESSES / pid / "stat").rpartition(")")[2].split()[1]
    return pids


def _open_files(process: Path) -> list[str]:
    return _targets((process / "fd").iterdir())


def _targets(links: Iterable[Path]) -> list[str]:
    targets = []
    for link in links:
        with suppress(FileNotFoundError):  # It was closed meanwhile.
            targets.append(os.readlink(link))
    return targets


def _mapped_files(process: Path) -> list[str]:
    """The program itself, its libraries, and data that it has mapped and then closed."""
    return re.findall(r"^\S+ \S+ \S+ \S+ \d+ +(/.*)", _text(process / "maps"), re.MULTILINE)


def _name(process: Path) -> str:
    return _text(process / "comm").strip()


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")


def _read(path: Path) -> str:
    try:
        return _text(path)
    except OSError as error:
        raise Refusal(f"{path} cannot be read ({error.strerror}). Mount /proc.") from error
