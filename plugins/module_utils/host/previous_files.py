"""Keeps a copy of configuration files, to restore if a service does not start with the new ones."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ..disk import write_atomically


class PreviousFiles:
    """Remembers these files' content, owner and mode. A file that does not exist yet cannot be restored."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._kept = {path: (Path(path).read_bytes(), Path(path).stat()) for path in paths if Path(path).is_file()}

    def put_back(self, paths: set[str]) -> bool:
        """Restores the files and returns True.

        If any of them was not remembered, it restores none and returns False.
        """
        if not paths or not paths <= self._kept.keys():
            return False
        for path in paths:
            content, status = self._kept[path]
            write_atomically(Path(path).resolve(), content, stat.S_IMODE(status.st_mode))
            os.chown(path, status.st_uid, status.st_gid)
        return True
