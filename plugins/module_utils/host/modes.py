"""A file's mode, however YAML has handed it over."""

from __future__ import annotations

import re

from ..errors import Refusal

OCTAL = r"(0o?)?[0-7]{1,4}"


def read_mode(given: object) -> int:
    """YAML reads an unquoted 0640 as the number 416, and 640 as 640. A number counts if just one reading is usual."""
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
    """Whoever has any right can read, and no class has a right that the one before it lacks."""
    owner, group, others = (mode >> 6) & 7, (mode >> 3) & 7, mode & 7
    narrows = not (group & ~owner or others & ~group)
    all_can_read = all(rights & 4 or rights in (0, 1) for rights in (group, others)) and owner & 4
    return 0 <= mode <= 0o7777 and narrows and bool(all_can_read)
