"""The gate for a change to a node: it passes only when Slurm says that no job is there, and keeps new ones away."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..slurm import commands
from . import drains


def take_if_idle(names: list[str], cause: str, part: str, check_mode: bool) -> tuple[list[str], list[str]]:
    """Returns the nodes that are busy, and those that were drained. site.yml's last step lifts those drains."""
    states = commands.node_states(names[0] if len(names) == 1 else None)
    known = [name for name in names if name in states]
    in_service = [name for name in known if not states[name].states & {"DRAIN", "FAIL", "DOWN"}]
    drained = [] if check_mode else in_service
    # Draining comes first, or a job could start between the look and the change.
    commands.drain_with(drained, drains.site_reason(cause, [part]))
    busy = sorted(commands.busy_nodes(known))
    commands.undrain([name for name in drained if name in busy])
    for name in [] if check_mode else known:
        if states[name].drained_by_railyard and name not in busy:
            commands.drain_with([name], drains.site_reason(cause, [part], replacing=states[name].reason))
    return busy, [name for name in drained if name not in busy]


@contextmanager
def kept_idle(names: list[str], check_mode: bool) -> Iterator[list[str]]:
    """For a change of resources. Yields the busy nodes. If the change is refused, the others go back to work."""
    busy, drained = take_if_idle(names, drains.RESOURCES, "slurm", check_mode) if names else ([], [])
    try:
        yield busy
    except (Refusal, OSError):
        with suppress(Refusal):  # The first refusal is the one to report, and the next run lifts these drains.
            commands.undrain(drained)
        raise


def take_this_node(name: str, part: str | None, check_mode: bool) -> tuple[list[str], list[str]]:
    """As take_if_idle, on the node itself. When Slurm cannot be asked, the node counts as busy."""
    if runs_job_steps():
        return [name], []
    # Status 3 means "not running", and 4 "no such unit". Any other failure tells nothing.
    if programs.run(["systemctl", "is-active", "--quiet", "slurmd"]).status in (3, 4):
        return [], []
    try:
        return take_if_idle([name], drains.SOFTWARE, part or "all", check_mode)
    except Refusal:
        return [name], []


def runs_job_steps(processes: Path = Path("/proc")) -> bool:
    """Also true for a job that the controller has forgotten."""
    return any(map(_is_job_step, processes.glob("[0-9]*/cmdline")))


def _is_job_step(cmdline: Path) -> bool:
    try:
        return re.match(rb"slurmstepd: \[", cmdline.read_bytes()) is not None
    except OSError:
        return False
