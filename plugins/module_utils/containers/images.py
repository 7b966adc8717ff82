"""Imports container images into shared squash files. A file under its final name is always whole."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..module import Changes


def is_current(directory: Path, image: dict[str, Any]) -> bool:
    """Whether the image's file exists and was imported from the source that is wanted now."""
    source = directory / f".{image['name']}.source"
    return (directory / f"{image['name']}.sqsh").exists() and source.exists() and source.read_text() == image["source"]


def ensure_image(
    directory: Path, image: dict[str, Any], netrc: str, timeout: int, changes: Changes, check_mode: bool
) -> None:
    """Imports the image unless it is current. A lock in the directory makes runs on other hosts wait."""
    name = image["name"]
    if is_current(directory, image):
        return
    if not check_mode:
        directory.mkdir(mode=0o755, parents=True, exist_ok=True)
        with (directory / f".{name}.lock").open("w") as lock:
            if not programs.wait_for(lambda: _try_lock(lock.fileno()), timeout):
                raise Refusal(f"Another run is still importing {name}. Wait for it, or end it.")
            if is_current(directory, image):
                return
            for interrupted in directory.glob(f".{name}+*"):
                shutil.rmtree(interrupted, ignore_errors=True)
            _import(directory, image, netrc, timeout)
    changes.note(f"import {image['source']} as {directory}/{name}.sqsh")


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # This file system has no locks. Two imports then race, and the rename still keeps the file whole.
    return True


def _import(directory: Path, image: dict[str, Any], netrc: str, timeout: int) -> None:
    name = image["name"]
    with (
        tempfile.TemporaryDirectory(dir=directory, prefix=f".{name}+") as draft,
        tempfile.TemporaryDirectory(dir="/run", prefix="railyard-") as configuration,
    ):
        Path(configuration, ".credentials").write_text(netrc)
        # Plain HTTP is all or nothing in Enroot, so it is allowed for this one import alone.
        environment = {"ENROOT_CONFIG_PATH": configuration, "ENROOT_ALLOW_HTTP": "y" if image["allow_http"] else "n"}
        squash = Path(draft, "image.sqsh")
        programs.output_of(["enroot", "import", "--output", str(squash), "--", image["source"]], timeout, environment)
        programs.output_of(["unsquashfs", "-stat", str(squash)])
        squash.chmod(0o644)
        with squash.open("rb") as file:
            os.fsync(file.fileno())
        os.replace(squash, directory / f"{name}.sqsh")
    write_atomically(directory / f".{name}.source", image["source"].encode(), 0o644)
