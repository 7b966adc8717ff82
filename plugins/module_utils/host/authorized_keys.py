"""Railyard's block in a user's authorized_keys."""

from __future__ import annotations

import os
import pwd
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..module import Changes
from ..text import with_block

MAX_BYTES = 2**20


def ensure_keys(name: str, keys: list[str], changes: Changes, check_mode: bool) -> None:
    """Writes the keys to Railyard's block of the user's authorized_keys, and keeps the lines outside it.

    Raises OSError when the user's own files are in the way.
    """
    account = pwd.getpwnam(name)
    home = Path(account.pw_dir)
    with _acting_as(account):
        path = (home / ".ssh/authorized_keys").resolve()
        if path.exists() and not (path.is_file() and path.stat().st_size <= MAX_BYTES):
            raise OSError(f"{path} is not a plain file of at most 1 MiB")
        before = path.read_bytes() if path.exists() else b""
        after = with_block(before.decode(errors="surrogateescape"), "\n".join(keys)).encode(errors="surrogateescape")
        if after == before:
            return
        if not check_mode:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(after)
            os.replace(draft.name, path)
        changes.note_text(str(path), before.decode(errors="replace"), after.decode(errors="replace"))


@contextmanager
def _acting_as(account: pwd.struct_passwd) -> Iterator[None]:
    """Acts with the user's rights instead of root's.

    A symbolic link of the user's then cannot redirect a write to somebody else's file, and root squash on NFS does not
    matter.
    """
    groups, gid = os.getgroups(), os.getegid()
    os.setgroups([])
    os.setegid(account.pw_gid)
    os.seteuid(account.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)
