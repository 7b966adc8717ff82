"""The controller's copy of the configuration that slurmctld last loaded and that passed its trial."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from pathlib import Path

from ..disk import write_atomically
from ..host.hosts_file import ENTRY, SLURM_COPY
from ..store import STORE
from ..text import HEADER

DIRECTORY = STORE / "slurm"
CHECKSUMS = STORE / "slurm.sha256.json"
CHECKSUMS_FORMAT = 1
# A slurm.conf that the playbook adopt found equal, for the jobs, to the foreign one. The first change is judged by it.
ADOPTED = STORE / "adopted-slurm.conf"


def read() -> dict[str, str]:
    """Each of Railyard's files by its name. Nothing, when the copy is missing or any part of it is damaged."""
    try:
        checksums = _checksums()
        names = checksums or [path.name for path in DIRECTORY.glob("*.conf")]
        files = {name: (DIRECTORY / name).read_text() for name in names}
    except (OSError, ValueError):
        return {}
    if checksums:
        return files if checksums == _checksums_of(files) else {}
    own = {name: text for name, text in files.items() if text.startswith((HEADER, ENTRY))}
    return own if looks_whole(own.get("slurm.conf", "")) else {}


def adopted_conf() -> str:
    return ADOPTED.read_text() if ADOPTED.exists() and not read() else ""


def looks_whole(slurm_conf: str) -> bool:
    """Whether the file is complete, for a copy without checksums. Railyard writes the partitions last."""
    return re.search(r"^PartitionName=.*\n\Z", slurm_conf, re.MULTILINE) is not None


def is_copy_of(files: dict[str, str]) -> bool:
    return read() == files and _checksums() == _checksums_of(files)


def save(source: Path, files: dict[str, str]) -> None:
    """Stores `files` as the last good ones. The operator's files are copied too, since slurm.conf may include them."""
    CHECKSUMS.unlink(missing_ok=True)
    left_out = shutil.ignore_patterns("slurmdbd.conf", ".*", "*.key", *files)
    shutil.copytree(source, DIRECTORY, dirs_exist_ok=True, ignore=left_out, ignore_dangling_symlinks=True)
    for name, text in files.items():
        write_atomically(DIRECTORY / name, text.encode(), 0o644)
    write_atomically(CHECKSUMS, json.dumps({"format": CHECKSUMS_FORMAT, "files": _checksums_of(files)}).encode())
    ADOPTED.unlink(missing_ok=True)


def host_names(files: dict[str, str]) -> list[str]:
    """Every host that this configuration knows."""
    lines = files.get(SLURM_COPY, "").splitlines(keepends=True)
    return [line.split()[-1] for line in lines if line.startswith(ENTRY) and line.endswith("\n")]


def _checksums() -> dict[str, str]:
    try:
        return dict(json.loads(CHECKSUMS.read_bytes())["files"])
    except (OSError, ValueError, TypeError, KeyError):
        return {}


def _checksums_of(files: dict[str, str]) -> dict[str, str]:
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
