"""Running a program with a deadline."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .errors import Refusal

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOT_FOUND = 127
TIMED_OUT = 124


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The end of what the program said about its failure."""
        return (self.stderr.strip() or self.stdout.strip() or f"exit status {self.status}")[-2000:]


def run(argv: Sequence[str], timeout: float = 60, env: Mapping[str, str] | None = None) -> Outcome:
    """Runs a program, and returns on time even if it hangs in the kernel or leaves a daemon behind."""
    # An administrator's own SQUEUE_FORMAT and the like would change what Slurm's commands print and do.
    prefixes = ("SLURM_", "SQUEUE_", "SINFO_", "SRUN_", "SACCT", "SCONTROL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    environment = {**inherited, "PATH": SYSTEM_PATH, "LC_ALL": "C", **(env or {})}
    # In memory, because on a full file system the output would be lost.
    with open(os.memfd_create("stdout"), "w+b") as stdout, open(os.memfd_create("stderr"), "w+b") as stderr:
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=environment,
                cwd="/",
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(NOT_FOUND, "", f"{argv[0]}: {error.strerror}")
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            for stop in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, stop)
                    process.wait(2)
            return Outcome(TIMED_OUT, "", f"{argv[0]} gave no answer in {timeout:g} s")
        stdout.seek(0)
        stderr.seek(0)
        return Outcome(status, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))


def output_of(argv: Sequence[str], timeout: float = 60, env: Mapping[str, str] | None = None) -> str:
    """Runs a program and returns its standard output. Raises Refusal if it fails."""
    outcome = run(argv, timeout, env)
    if outcome.status:
        raise Refusal(f"`{shlex.join(argv)}` failed: {outcome.complaint}")
    return outcome.stdout


def wait_for(condition: Callable[[], object], seconds: float, pause: float = 0.5) -> bool:
    """Polls until `condition` holds. Returns False if it still does not after `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
