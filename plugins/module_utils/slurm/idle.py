"""Keeping nodes free of jobs while they change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import programs
from ..errors import Refusal
from . import commands


def take_if_idle(names: list[str], reason: str, check_mode: bool) -> tuple[list[str], list[str]]:
    """Returns the nodes that are busy, and those that were drained. site.yml's last step lifts those drains."""
    states = commands.node_states()
    in_service = [name for name in names if name in states and not states[name].states & {"DRAIN", "FAIL", "DOWN"}]
    drained = [] if check_mode else in_service
    # Draining comes first, or a job could start between the look and the change.
    commands.drain(drained, reason)
    busy = sorted(commands.busy_nodes().intersection(names))
    commands.resume([name for name in drained if name in busy])
    return busy, [name for name in drained if name not in busy]


@contextmanager
def kept_idle(names: list[str], reason: str, check_mode: bool) -> Iterator[list[str]]:
    """Yields the busy nodes. If the change is refused, the others go back to work."""
    busy, drained = take_if_idle(names, reason, check_mode) if names else ([], [])
    try:
        yield busy
    except Refusal:
        commands.resume(drained)
        raise


def take_this_node(name: str, check_mode: bool) -> tuple[list[str], list[str]]:
    """As take_if_idle, on the node itself. When Slurm cannot be asked, the node counts as busy."""
    if programs.run(["systemctl", "is-active", "--quiet", "slurmd"]).status:
        return [name] * any(_runs_a_job(process) for process in Path("/proc").glob("[0-9]*/cmdline")), []
    try:
        return take_if_idle([name], "its software is changing", check_mode)
    except Refusal:
        return [name], []


def _runs_a_job(cmdline: Path) -> bool:
    try:
        return re.match(rb"slurmstepd: \[", cmdline.read_bytes()) is not None
    except OSError:
        return False
