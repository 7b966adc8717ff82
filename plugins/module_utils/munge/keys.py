"""A munge key as text."""

from __future__ import annotations

import base64
import grp
import hashlib
import pwd

from ..errors import Refusal
from ..store import LIVE_MUNGE_KEY, MUNGE_KEY_BYTES


def decode(text: str) -> bytes:
    try:
        key = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        key = b""
    if len(key) not in MUNGE_KEY_BYTES:
        raise Refusal("munge_key must be 32 to 1024 bytes, in base64")
    return key


def encode(key: bytes) -> str:
    """Base64 with line breaks in it. Without them it could equal a no_log argument, which Ansible would blank."""
    encoded = base64.b64encode(key).decode()
    return f"{encoded[:4]}\n\n{encoded[4:]}"


def digest(key: bytes) -> str:
    """Tells keys apart without showing one."""
    return hashlib.sha256(key).hexdigest()


def installed_digest() -> str | None:
    """Of this host's key. None unless it is there with the owner and mode that Railyard gives it."""
    try:
        status, owner = LIVE_MUNGE_KEY.stat(), (pwd.getpwnam("munge").pw_uid, grp.getgrnam("munge").gr_gid)
        is_guarded = (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (*owner, 0o400)
        return digest(LIVE_MUNGE_KEY.read_bytes()) if is_guarded else None
    except (OSError, KeyError):
        return None
