"""Checks and evaluates systemd's calendar events. Only events that repeat are accepted."""

from __future__ import annotations

import calendar
import re
import time
import zoneinfo

from .. import programs

SHORTHANDS = ("minutely", "hourly", "daily", "weekly", "monthly", "quarterly", "semiannually", "yearly", "annually")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def is_valid(event: str) -> bool:
    """Whether this is a repeating calendar event. It does not ask systemd, which the control machine may lack."""
    words = event.split(" ")
    if len(words) > 1 and (words[-1] == "UTC" or words[-1] in zoneinfo.available_timezones()):
        words.pop()
    if len(words) == 1 and words[0].lower() in SHORTHANDS:
        return True
    for is_part in (_is_weekdays, _is_date, _is_time):
        if words and is_part(words[0]):
            words.pop(0)
    return not words


def next_after(event: str, moment: float) -> float | None:
    """Returns the event's first time after `moment`, or None if there is none or systemd cannot tell."""
    shown = programs.run(["systemd-analyze", "calendar", f"--base-time=@{int(moment)}", "--", event]).stdout
    found = re.search(r"(?:Next elapse|\(in UTC\)): \w+ ([\d-]+ [\d:]+) UTC", shown)
    return calendar.timegm(time.strptime(found[1], "%Y-%m-%d %H:%M:%S")) if found else None


def _is_weekdays(text: str) -> bool:
    numbers = {name: number for number, day in enumerate(WEEKDAYS) for name in (day, day[:3])}
    spans = [[numbers.get(name, -1) for name in re.split(r"\.\.|-", span)] for span in text.lower().split(",")]
    return all(len(span) <= 2 and 0 <= span[0] <= span[-1] for span in spans)


def _is_date(text: str) -> bool:
    """Whether this is a month and a day. A date that names its year is rejected, because it would stop repeating."""
    found = re.fullmatch(r"(?:\*-)?([^-]+)-([^-]+)", text)
    return bool(found and _is_field(found[1], 1, 12) and _is_field(found[2], 1, 31))


def _is_time(text: str) -> bool:
    hours, *others = text.split(":")
    return len(others) in (1, 2) and _is_field(hours, 0, 23) and all(_is_field(other, 0, 59) for other in others)


def _is_field(text: str, lowest: int, highest: int) -> bool:
    def is_item(item: str) -> bool:
        if not (found := re.fullmatch(r"(\d\d?)(?:\.\.(\d\d?))?(?:/([1-9]\d?))?", item, re.ASCII)):
            return False
        first, step = int(found[1]), int(found[3] or 0)
        last = int(found[2] or highest)
        if found[2] and not step:
            step = 1
        return lowest <= first and first + step <= last <= highest

    return text == "*" or all(map(is_item, text.split(",")))
