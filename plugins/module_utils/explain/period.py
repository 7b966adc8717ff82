"""A period of time, as people type it."""

from __future__ import annotations

import argparse
import re
from datetime import datetime
from typing import NamedTuple

from ..errors import Refusal

UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
DEFAULT_DAYS = 30
LONGEST_YEARS = 20
FORMS = "a date such as 2026-03-01, a time such as 2026-03-01T08:00, or an age such as 12h, 7d or 4w"


class Period(NamedTuple):
    """In seconds since 1970. The end is not part of it."""

    start: int
    end: int

    @property
    def seconds(self) -> int:
        return self.end - self.start

    def overlap(self, start: float, end: float) -> float:
        """An `end` of 0 means that the other has not ended."""
        return max(0, min(end or self.end, self.end) - max(start, self.start))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--start", metavar="TIME", help=f"{FORMS} (default: {DEFAULT_DAYS} days before the end)")
    parser.add_argument("--end", metavar="TIME", help="the first moment that no longer counts (default: now)")


def parse(start: str | None, end: str | None, now: float) -> Period:
    last = min(_moment(end, now), int(now)) if end else int(now)
    first = _moment(start, now) if start else last - DEFAULT_DAYS * UNITS["d"]
    if first >= last:
        raise Refusal("The period is empty or lies in the future. Give a start that is before both its end and now.")
    if first < now - LONGEST_YEARS * 366 * UNITS["d"]:
        raise Refusal(f"The period starts more than {LONGEST_YEARS} years ago. Give a later start.")
    return Period(first, last)


def _moment(text: str, now: float) -> int:
    if age := re.fullmatch(r"([0-9]{1,6})([mhdw])", text.strip()):
        return int(now) - int(age[1]) * UNITS[age[2]]
    try:
        return int(datetime.fromisoformat(text.strip()).timestamp())
    except (ValueError, OverflowError):
        raise Refusal(f"{text[:60]!r} is not a time. Write {FORMS}.") from None


def as_iso(seconds: float) -> str:
    """In this host's zone, which it names."""
    return datetime.fromtimestamp(int(seconds)).astimezone().isoformat()
