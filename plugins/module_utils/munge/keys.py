"""A munge key as text."""

from __future__ import annotations

import base64

from ..errors import Refusal
from ..store import MUNGE_KEY_BYTES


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
