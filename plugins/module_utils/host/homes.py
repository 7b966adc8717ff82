"""Creates home directories, which several hosts may try at the same moment on shared storage."""

from __future__ import annotations

import os
import pwd
import shutil
import tempfile
from pathlib import Path

from ..module import Changes


def ensure_home(name: str, changes: Changes, check_mode: bool) -> None:
    """Creates a missing home from /etc/skel. It is built under another name and then renamed, so one host wins."""
    account = pwd.getpwnam(name)
    home = Path(account.pw_dir)
    if os.path.lexists(home):
        return
    if not check_mode:
        with tempfile.TemporaryDirectory(dir=home.parent, prefix=".railyard-") as parent:
            draft = Path(shutil.copytree("/etc/skel", Path(parent, name), symlinks=True))
            draft.chmod(0o700)
            for path in [*draft.rglob("*"), draft]:
                os.lchown(path, account.pw_uid, account.pw_gid)
            try:
                draft.rename(home)
            except OSError:
                if not home.is_dir():
                    raise
    changes.note(f"create {home}/")
