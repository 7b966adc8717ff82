"""Asking and telling a running slurmctld."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .. import programs
from ..errors import Refusal
from ..scheduler import drains
from . import hostlist, last_good

HEALTH_REASON = "railyard health: "
UPGRADE_REASON = "railyard upgrade: "
LAST_GOOD_CONF = last_good.DIRECTORY / "slurm.conf"
# What Slurm's commands print when a daemon is down or hangs, and the daemon.
SILENCES = (
    (r"[Mm]unge", "munge"),
    (r"persistent connection|slurmdbd|talking to the database|^sacctmgr gave no answer", "slurmdbd"),
    (r"Unable to contact slurm controller|timed out|Zero Bytes|gave no answer", "slurmctld"),
)


class NodeState(NamedTuple):
    states: frozenset[str]
    reason: str
    partitions: tuple[str, ...]
    gpus: int
    allocated_gpus: int = 0
    extra: str = ""

    @property
    def drained_by_railyard(self) -> bool:
        return "DRAIN" in self.states and drains.is_sites(self.reason)

    @property
    def held_by_others(self) -> bool:
        return bool(self.states & {"DRAIN", "FAIL"}) and not self.drained_by_railyard

    @property
    def answers(self) -> bool:
        return not self.states & {"UNKNOWN", "NOT_RESPONDING", "INVALID_REG"}

    @property
    def takes_jobs(self) -> bool:
        return self.answers and not self.states & {"DOWN", "DRAIN", "FAIL", "FUTURE"}


class Job(NamedTuple):
    user: str
    account: str
    partitions: tuple[str, ...]


def environment() -> dict[str, str]:
    """With a copy of the last good configuration, commands still work after a bad edit in /etc/slurm."""
    return {"SLURM_CONF": str(LAST_GOOD_CONF)} if last_good.read() else {}


def ask(argv: Sequence[str]) -> str:
    try:
        return programs.output_of(argv, env=environment())
    except Refusal as error:
        if daemon := silent_daemon(str(error).partition("` failed: ")[2]):
            fix = f"See `journalctl -u {daemon}`, and run `systemctl restart {daemon}` on the controller."
            raise Refusal(f"{error}\n{daemon} does not answer. {fix}") from error
        raise


def silent_daemon(complaint: str) -> str | None:
    return next((daemon for pattern, daemon in SILENCES if re.search(pattern, complaint)), None)


def controller_answers() -> bool:
    return programs.run(["scontrol", "ping"], 30).status == 0


def parse_nodes(shown: str) -> dict[str, NodeState]:
    """Reads `scontrol show nodes`."""

    def field(pattern: str, text: str) -> str:
        found = re.search(pattern, text, re.MULTILINE)
        return found[1].strip() if found else ""

    return {
        block.split()[0]: NodeState(
            states=frozenset(field(r"^ +State=(\S+)", block).split("+")),
            reason=re.sub(r" \[[^\[]*@[^\[]*\]$", "", field(r"^ +Reason=(.*)", block)),
            partitions=tuple(filter(None, field(r"^ +Partitions=(\S*)", block).split(","))),
            gpus=int(field(r"^ +CfgTRES=\S*gres/gpu=(\d+)", block) or 0),
            allocated_gpus=int(field(r"^ +AllocTRES=\S*gres/gpu=(\d+)", block) or 0),
            extra=field(r"^ +Extra=(.*)", block),
        )
        for block in re.split(r"^NodeName=", shown, flags=re.MULTILINE)[1:]
    }


def node_states(only: str | None = None) -> dict[str, NodeState]:
    try:
        return parse_nodes(ask(["scontrol", "--all", "show", "nodes", *([only] if only else [])]))
    except Refusal as error:
        if only and f"Node {only} not found" in str(error):
            return {}
        raise


def is_completing(names: Collection[str]) -> bool:
    return any("COMPLETING" in state.states for name, state in node_states().items() if name in names)


def jobs() -> list[Job]:
    rows = ask(["squeue", "--all", "--noheader", "--format=%u|%a|%P"]).splitlines()
    return [Job(user, account, tuple(names.split(","))) for user, account, names in (row.split("|") for row in rows)]


def busy_nodes(among: Collection[str] | None = None) -> set[str]:
    """From the queue, because a node with only suspended jobs shows as idle."""
    if among is not None and not among:
        return set()
    only = [f"--nodelist={next(iter(among))}"] if among and len(among) == 1 else []
    lists = set(ask(["squeue", "--all", "--noheader", "--format=%N", *only]).split())
    busy = {name for names in lists for name in hostlist.expand(names)}
    return busy if among is None else busy.intersection(among)


def drain_with(names: Sequence[str], whole_reason: str) -> None:
    _update(names, "State=DRAIN", f"Reason={whole_reason}")


def resume(names: Sequence[str]) -> None:
    _update(names, "State=RESUME")


def undrain(names: Sequence[str]) -> None:
    """Only takes a drain back. Unlike `resume`, it works on a node that has not registered since slurmctld started."""
    _update(names, "State=UNDRAIN")


def _update(names: Sequence[str], *settings: str) -> None:
    if names:
        ask(["scontrol", "update", f"NodeName={','.join(names)}", *settings])
