"""A mark that is new after each change of a host, so that a test job is still owed after an interrupted run."""

from __future__ import annotations

import uuid
from contextlib import suppress
from pathlib import Path

from ..disk import write_atomically

MARK = Path("/var/cache/railyard-verify/changed")


def read() -> str:
    with suppress(OSError, ValueError):
        return MARK.read_text()
    return ""


def renew() -> str:
    mark = uuid.uuid4().hex
    if not Path("/etc/railyard").is_dir():
        return mark  # Some other playbook uses the module, on a host of no cluster.
    with suppress(OSError):  # The run that made the change still knows of it.
        write_atomically(MARK, mark.encode())
    return mark
