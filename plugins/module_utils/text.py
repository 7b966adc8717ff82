"""Decoding text files, and keeping Railyard's block of lines in files that others also edit."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

from .errors import Refusal

BLOCK_BEGIN = "# BEGIN Railyard (site.yml rewrites this block)"
BLOCK_END = "# END Railyard"
HEADER = "# Written by Railyard. site.yml undoes changes made here.\n"
_BLOCK = re.compile(rf"^{re.escape(BLOCK_BEGIN)}\r?\n.*?^{re.escape(BLOCK_END)}\r?(\n|\Z)", re.MULTILINE | re.DOTALL)


def encoding_of(start: bytes) -> str:
    """Windows programs also save UTF-16, with a byte-order mark."""
    return "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"


def decode_text(data: bytes) -> str:
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError:
        raise Refusal("is not UTF-8 text") from None


def clean(text: str) -> str:
    """Removes a byte-order mark and Windows line endings."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def with_block(text: str, block: str) -> str:
    """Puts `block` first, in place of an earlier one. An empty block is removed."""
    # A first marker whose partner was deleted would swallow other people's lines next time.
    rest = _BLOCK.sub("", text).replace(f"{BLOCK_BEGIN}\n", "")
    return f"{BLOCK_BEGIN}\n{block.rstrip()}\n{BLOCK_END}\n{rest}" if block.strip() else rest


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of, if there is one."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None
