"""Numbers, times and other people's text, put for a reader."""

from __future__ import annotations

import re
import time


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 0):.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


def clock(seconds: float) -> str:
    return time.strftime("%F %H:%M:%S", time.localtime(seconds))


def size(count: float) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.001 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def printable(text: str) -> str:
    """One line with nothing that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def natural_order(name: str) -> list[str]:
    """Sorts gpu9 before gpu10."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"([0-9]+)", name)]
