"""Running programs on the machine that holds the lab."""

from __future__ import annotations

import os
import resource
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from railyard.errors import RailyardError


def find_program(name: str) -> str:
    # An ordinary user's PATH often lacks the sbin directories.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not found:
        raise RailyardError(f"The lab needs {name}, which is not installed. Run `make lab-packages`.")
    return found


def as_root(*argv: str) -> list[str]:
    """Returns the command, with sudo if needed. The lab needs root for its device nodes and device cgroup rules."""
    command = [find_program(argv[0]), *argv[1:]]
    return command if os.geteuid() == 0 else [find_program("sudo"), *command]


def run(argv: list[str], stdin: bytes = b"") -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, check=False)
    if done.returncode:
        output = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise RailyardError(f"`{shlex.join(argv)}` failed:\n{output[-2000:]}")
    return done.stdout.decode(errors="replace")


def podman_command(*args: str) -> list[str]:
    # crun refuses hybrid cgroups; runc serves those and cgroup v2.
    return as_root("podman", "--runtime", "runc", *args)


def podman(*args: str, stdin: bytes = b"") -> str:
    return run(podman_command(*args), stdin)


def podman_has(kind: str, name: str) -> bool:
    return subprocess.run(podman_command(kind, "exists", name), capture_output=True, check=False).returncode == 0


def container_limits() -> list[str]:
    """Returns Podman's --ulimit options, kept within this machine's hard limits. Podman's defaults can exceed those."""
    options = []
    for name, kind, wanted in (("nofile", resource.RLIMIT_NOFILE, 131072), ("nproc", resource.RLIMIT_NPROC, 16384)):
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(hard, wanted)
        options += ["--ulimit", f"{name}={limit}:{limit}"]
    return options


def wait_until(condition: Callable[[], bool], seconds: float, failure: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise RailyardError(failure)
        time.sleep(0.2)


def processes_with_argument(argument: str) -> list[str]:
    """Returns the ids of the processes that have this argument, which is a path inside the lab's directory.

    Unlike a pid file, that is still right after an interruption.
    """
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(argument) in entry.read_bytes().split(b"\0"):
                found.append(entry.parent.name)
        except OSError:
            continue
    return found


def kill_processes_with_argument(argument: str) -> None:
    if pids := processes_with_argument(argument):
        # One of them may have ended meanwhile, so ignore kill's status and check below.
        subprocess.run(as_root("sh", "-c", 'kill -KILL "$@"', "sh", *pids), capture_output=True, check=False)
        wait_until(lambda: not processes_with_argument(argument), 20, f"Processes {', '.join(pids)} did not end.")
