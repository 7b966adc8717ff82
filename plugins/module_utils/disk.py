"""Writing files so that neither a power cut nor a full disk leaves half of one."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from .errors import Refusal

FULL_DISK_FIX = "Free some space there, and run this again."


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replaces the file in one step. A missing parent directory gets matching permissions."""
    search_bits = (mode & 0o444) >> 2  # Whoever may read the file may enter its directory.
    path.parent.mkdir(mode=mode | search_bits, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            os.fchmod(descriptor, mode)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except OSError as error:
        os.unlink(draft)
        raise OSError(error.errno, error.strerror, str(path)) from error


def require_room(directory: Path, size: int) -> None:
    """Refuses before a change of several files, which a full disk would stop half way."""
    existing = next(path for path in (directory, *directory.parents) if path.exists())
    if (free := shutil.disk_usage(existing).free) < size:
        cause = f"The disk of {directory} is full: it has {free // 1024} KiB free, and needs {size // 1024}"
        raise Refusal(f"{cause}. Nothing was changed. {FULL_DISK_FIX}")
