"""The way back, for a service that does not start on its new files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ..disk import write_atomically


class PreviousFiles:
    """Holds the files as they are now. A file that does not exist yet has no way back."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._kept = {path: (Path(path).read_bytes(), Path(path).stat()) for path in paths if Path(path).is_file()}

    def put_back(self, paths: set[str]) -> bool:
        """Does nothing, and returns False, unless all of them can go back."""
        if not paths or not paths <= self._kept.keys():
            return False
        for path in paths:
            content, status = self._kept[path]
            write_atomically(Path(path).resolve(), content, stat.S_IMODE(status.st_mode))
            os.chown(path, status.st_uid, status.st_gid)
        return True
