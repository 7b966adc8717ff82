"""Acts as a job's owner. Root never opens a path that a user chose, and nobody else may read the job's files."""

from __future__ import annotations

import os
import pwd
from collections.abc import Sequence

from .. import programs
from ..slurm import client
from ..slurm.job_details import Record

TAIL_BYTES = 256 * 1024
# A job's last words reach the file server a little after Slurm has noted its end.
LATE_SECONDS = 300
_READ = f'[ -f "$1" ] && stat -L -c %Y -- "$1" && tail -c {TAIL_BYTES} -- "$1"'


def run(record: Record, argv: Sequence[str], seconds: int) -> programs.Outcome | None:
    """None when this user may not. What the program printed is kept even if its time runs out."""
    prefix: list[str] = []
    if os.geteuid() != record.uid:
        try:
            group = pwd.getpwuid(record.uid).pw_gid
        except (KeyError, OverflowError):
            return None
        if os.geteuid():
            return None
        prefix = ["setpriv", f"--reuid={record.uid}", f"--regid={group}", "--init-groups", "--reset-env", "env"]
        prefix += [f"{name}={value}" for name, value in client.environment().items()]
    return programs.run([*prefix, "timeout", "-k", "3", str(seconds), *argv], seconds + 5, client.environment())


def output_tail(record: Record) -> tuple[str, str]:
    """The name of the job's first output file, and the ends of all. A file that another job wrote last is left out."""
    tails = {}
    for path in record.output_files:
        if "\0" not in path and (outcome := run(record, ["sh", "-c", _READ, "sh", path], 10)) and not outcome.status:
            written, _, text = outcome.stdout.partition("\n")
            if written.isdecimal() and record.start - LATE_SECONDS <= int(written) <= record.end + LATE_SECONDS:
                tails[path] = text
    return next(iter(tails), ""), "\n".join(reversed(tails.values()))
