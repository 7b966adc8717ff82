"""Runs Slurm's commands for whoever is logged in, on any cluster. Slurm decides what they may see."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator, Sequence

from .. import programs
from ..errors import Refusal
from .commands import silent_daemon

ANSWER_SECONDS = 300


def environment() -> dict[str, str]:
    """Another site may keep Slurm anywhere. Times come as seconds since 1970, which no change of clocks can confuse."""
    own = {name: os.environ[name] for name in ("SLURM_CONF", "SLURM_CONF_SERVER") if name in os.environ}
    path = os.pathsep.join([*os.get_exec_path(), programs.SYSTEM_PATH])
    return own | {"PATH": path, "TZ": "UTC", "SLURM_TIME_FORMAT": "%s"}


def ask(argv: Sequence[str], timeout: float = ANSWER_SECONDS) -> str:
    outcome = programs.run(argv, timeout, environment())
    if outcome.status == programs.NOT_FOUND:
        raise Refusal(f"Slurm's command {argv[0]} was not found. Run this on a login node, with Slurm on the PATH.")
    if outcome.status:
        daemon = silent_daemon(outcome.complaint)
        fix = f"\n{daemon} does not answer. Try again later, or tell the cluster's operator." if daemon else ""
        raise Refusal(f"`{argv[0]}` failed: {outcome.complaint}{fix}")
    return outcome.stdout


def moment(shown: str) -> int:
    """Reads a time or a count. Gives 0 for words such as Unknown and None."""
    return int(shown) if shown.isdecimal() else 0


def accounting_rows(fields: Sequence[str], options: Sequence[str]) -> Iterator[list[str]]:
    # Users choose some of the texts, and could forge a row with any separator that they can guess.
    separator = f"<{secrets.token_hex(4)}>"
    argv = ["sacct", "--noheader", "--parsable", "--noconvert", "--duplicates", f"--delimiter={separator}"]
    return split_rows(ask([*argv, f"--format={','.join(fields)}", *options]), separator, len(fields))


def split_rows(shown: str, separator: str, width: int) -> Iterator[list[str]]:
    """The separator follows every field, and a line break every row. The first field never holds a line break."""
    position, pending = 0, ""
    while position < len(shown):
        end = shown.find(f"{separator}\n", position)
        if end < 0:
            raise Refusal(f"Slurm's answer ends in the middle of a row: {shown[position:][:200]!r}.")
        pending += shown[position:end]
        position = end + len(separator) + 1
        row = pending.split(separator)
        if len(row) > width:
            raise Refusal(f"Slurm printed {pending[:200]!r}, which is not the row that was asked for.")
        if len(row) == width:
            yield row
            pending = ""
        else:  # The next field begins with a line break.
            pending += f"{separator}\n"
    if pending:
        raise Refusal(f"Slurm's answer ends in the middle of a row: {pending[:200]!r}.")
