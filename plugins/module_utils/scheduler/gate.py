"""The gate for a change to a node. It opens only when no work is there, and then keeps new jobs away."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .. import programs
from ..errors import Refusal, some_of
from . import drains
from .interface import Resource, Scheduler

# Tags and roles whose changes disturb one resource only. Any other may disturb both.
GPU_PARTS = ("gpu", "nvidia", "containers", "container_toolkit", "docker")
MOUNT_PARTS = ("storage", "lustre", "weka", "scratch")


class Taken(NamedTuple):
    busy: list[str]
    # The nodes that this call took out of service. The role verify releases them.
    fenced: list[str]


class Decision(NamedTuple):
    # Why the change must wait. Empty when it may go ahead.
    obstacle: str
    fenced: Sequence[str] = ()


def disturbed_by(part: str | None) -> list[Resource]:
    if part in GPU_PARTS:
        return [Resource.GPUS]
    if part in MOUNT_PARTS:
        return [Resource.MOUNTS]
    return list(Resource)


def take_this_host(
    scheduler: Scheduler, name: str, part: str | None, disturbed: Collection[Resource], check_mode: bool
) -> Decision:
    """Runs on the host that is to change. When it cannot tell whether the host is busy, the change waits."""
    try:
        if work := scheduler.local_work(disturbed):
            return Decision(some_of(work, 4))
        taken = take_if_idle(scheduler, [name], drains.SOFTWARE, part or "all", check_mode)
    except Refusal as error:
        return Decision(f"it cannot tell whether it is busy: {' '.join(str(error).split()).rstrip('.')}")
    return Decision("it has jobs") if taken.busy else Decision("", taken.fenced)


def take_if_idle(scheduler: Scheduler, names: list[str], cause: str, part: str, check_mode: bool) -> Taken:
    """Fences those of the nodes that have no job. `part` is the tag that has to succeed before they are released."""
    # Thousands of nodes may each ask about themselves at once, so one node does not list them all.
    states = {names[0]: scheduler.node(names[0])} if len(names) == 1 else scheduler.nodes()
    known = {name: state for name in names if (state := states.get(name))}
    if check_mode:
        return Taken(busy=sorted(scheduler.busy_nodes(known)), fenced=[])
    in_service = [name for name, state in known.items() if drains.is_spare(state) or not (state.fenced or state.down)]
    # The fence comes first, or a job could start between the look at the queue and the change.
    scheduler.fence(in_service, drains.site_reason(cause, [part]))
    busy = sorted(scheduler.busy_nodes(known))
    scheduler.cancel_fence([name for name in in_service if name in busy])
    for name, state in known.items():
        if drains.is_fenced_by_site(state) and name not in busy:
            scheduler.fence([name], drains.site_reason(cause, [part], replacing=state.reason))
    return Taken(busy, fenced=[name for name in in_service if name not in busy])


@contextmanager
def kept_idle(scheduler: Scheduler, names: list[str], check_mode: bool) -> Iterator[list[str]]:
    """For a change of the nodes' resources. Yields the busy nodes. If the change is refused, the others work again."""
    taken = take_if_idle(scheduler, names, drains.RESOURCES, "slurm", check_mode) if names else Taken([], [])
    try:
        yield taken.busy
    except (Refusal, OSError):
        give_back(scheduler, taken.fenced)
        raise


def await_idle(scheduler: Scheduler, names: Collection[str], seconds: float) -> bool:
    """For nodes that are fenced. Returns False if one still has work after `seconds`."""

    def is_idle() -> bool:
        scheduler.vacate(names)
        return not scheduler.busy_nodes(names)

    return programs.wait_for(is_idle, seconds, pause=2)


def give_back(scheduler: Scheduler, fenced: Sequence[str]) -> None:
    """For nodes whose change failed before it began. That failure is the one to report, so this raises none."""
    with suppress(Refusal):  # The next run that succeeds releases them.
        scheduler.cancel_fence(fenced)
