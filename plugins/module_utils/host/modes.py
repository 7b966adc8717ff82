"""Reads a file's mode, whether YAML delivered it as text or as a number."""

from __future__ import annotations

import re

from ..errors import Refusal

OCTAL = r"(0o?)?[0-7]{1,4}"


def read_mode(given: object) -> int:
    """Returns the mode as a number, or refuses one that is ambiguous.

    YAML reads an unquoted 0640 as the number 416, and 640 as the number 640. So a number is tried both ways, and
    accepted only if exactly one gives a plausible mode.
    """
    text = str(given)
    as_digits = [int(text, 8)] if re.fullmatch(OCTAL, text) else []
    if isinstance(given, int) and not isinstance(given, bool):
        readings = {mode for mode in (given, *as_digits) if _is_usual(mode)}
    else:
        readings = set(as_digits)
    if len(readings) != 1:
        raise Refusal(f'the mode {given!r} is not clear. Write it in octal and in quotes, such as "0640".')
    return readings.pop()


def _is_usual(mode: int) -> bool:
    """Whether this is a plausible mode.

    The owner can read, nobody can write without reading, the group has no right that the owner lacks, and others have
    none that the group lacks.
    """
    owner, group, others = (mode >> 6) & 7, (mode >> 3) & 7, mode & 7
    narrows = not (group & ~owner or others & ~group)
    all_can_read = all(rights & 4 or rights in (0, 1) for rights in (group, others)) and owner & 4
    return 0 <= mode <= 0o7777 and narrows and bool(all_can_read)
