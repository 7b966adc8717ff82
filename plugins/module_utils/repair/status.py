"""What `status` says about repairs. Only the first controller has their record."""

from __future__ import annotations

from collections.abc import Mapping

from ..errors import Refusal
from ..host.systemd import Unit
from ..scheduler.interface import NodeState
from . import policy, record, settings


def join(states: Mapping[str, NodeState]) -> tuple[dict[str, NodeState], list[str]]:
    """Returns the states with the times at which their repairs began, and lines about the service."""
    if not settings.SETTINGS.exists():
        return dict(states), []
    try:
        present, own = record.load(), settings.load_settings()
    except (Refusal, OSError) as error:
        return dict(states), [f"Repair: {error}"]
    lines = [f"Call: {text}" for text in policy.calls_on_record(present).values()]
    for job, move in present.moves.items():
        fate = f"it stays, because {move.obstacle}" if move.obstacle else "it is being moved"
        lines.append(f"Job {job} was hit on {move.node}: {fate}")
    if not Unit("railyard-repair").active:
        lines.append("Repair: the service does not run. See `journalctl -u railyard-repair` on the controller.")
    elif own["dry_run"]:
        lines.append("Repair: a dry run. `railyard-repair history` on the controller says what it would have done.")
    began = {name: states[name]._replace(since=case.opened) for name, case in present.cases.items() if name in states}
    return {**states, **began}, lines
