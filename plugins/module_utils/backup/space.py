"""Reports a full disk in one clear message, whichever program noticed it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Refusal

FULL = re.compile(r"no space left|quota exceeded|(errno|errcode):? (28|122)\b", re.IGNORECASE)


class DiskFull(Refusal):
    pass


@contextmanager
def writing_to(directory: Path) -> Iterator[None]:
    """Turns any error about a full disk or an exceeded quota into DiskFull, naming this directory."""
    try:
        yield
    except DiskFull:
        raise
    except (OSError, Refusal) as error:
        if not FULL.search(str(error)):
            raise
        raise DiskFull(f"The disk of {directory} is full. Make room there, and try again.") from error
