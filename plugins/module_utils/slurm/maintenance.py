"""A maintenance window: a reservation that keeps jobs out of it, and the notice that users see at login."""

from __future__ import annotations

import re
import time

from ..errors import Refusal
from ..module import Changes
from . import commands, reservations

NAME = "railyard-maintenance"
MAX_MINUTES = 30 * 24 * 60


def start_of(text: str, now: float) -> float:
    if text.strip() == "now":
        return now
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d)[ T](\d\d?:\d\d)(:00)?", text.strip())
    if not (found and (start := commands.seconds_of(f"{found[1]}T{found[2]}:00"))):
        raise Refusal(f'maintenance_start cannot be {text!r}. Write it like "2027-01-05 09:00", or as now.')
    return start


def notice(start: float, end: float, message: str) -> str:
    first, last = (time.strftime("%a %F %H:%M %Z", time.localtime(moment)) for moment in (start, end))
    # Control characters would be commands to the users' terminals.
    own = [re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", "", line.expandtabs()) for line in message.strip().splitlines()]
    return "\n".join(
        [
            f"Maintenance from {first} to {last}.",
            "A job starts before then only if its --time lets it end in time.",
            *own,
            "",
        ]
    )


def announce(start_text: str, minutes: int, changes: Changes, check_mode: bool) -> tuple[float, float]:
    """Returns the window's start and end."""
    now = time.time()
    start, present = start_of(start_text, now), _present()
    if not 0 < minutes <= MAX_MINUTES:
        raise Refusal(f"maintenance_minutes is out of range. Choose 1 to {MAX_MINUTES}.")
    if present and present.start <= now:
        if start > now:
            raise Refusal("A window has begun already. End it with maintenance_action=cancel first.")
        start = present.start
    elif start < now:
        raise Refusal(
            f"maintenance_start is in the past: the controller's time is {time.strftime('%F %H:%M %Z')}. Correct it."
        )
    if present is None or (present.start, present.end) != (start, start + 60 * minutes):
        changes.note(f"reserve all nodes for {minutes} minutes from {start_text}")
        shown = "now" if start == now else time.strftime("%FT%T", time.localtime(start))
        if present and not check_mode:
            reservations.move(NAME, None if start == present.start else shown, minutes)
        elif not check_mode:
            reservations.keep_for_root(NAME, [], shown, minutes)
    stored = None if check_mode else _present()
    return (stored.start, stored.end) if stored else (start, start + 60 * minutes)


def cancel(changes: Changes, check_mode: bool) -> None:
    if _present():
        changes.note("end the maintenance window")
        if not check_mode:
            reservations.delete(NAME)


def _present() -> reservations.SlurmReservation | None:
    return next((each for each in reservations.read() if each.name == NAME), None)
