"""A random token that is replaced whenever a run changes the host.

The role verify compares it with the token at the last test job, so the job still runs after an interrupted run.
"""

from __future__ import annotations

import uuid
from contextlib import suppress
from pathlib import Path

from ..disk import write_atomically

MARK = Path("/var/cache/railyard-verify/changed")


def read() -> str:
    """Returns the current token, or an empty string if there is none."""
    with suppress(OSError, ValueError):
        return MARK.read_text()
    return ""


def renew() -> str:
    """Stores a new token and returns it."""
    mark = uuid.uuid4().hex
    if not Path("/etc/railyard").is_dir():
        return mark  # This host is in no cluster, so no test job will ask for the token.
    with suppress(OSError):  # Even if it cannot be stored, this run gets the new token.
        write_atomically(MARK, mark.encode())
    return mark
