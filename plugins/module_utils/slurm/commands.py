"""Runs Slurm's client commands. Only Slurm's own components use this, and all others use scheduler/."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from .. import programs
from ..errors import Refusal
from . import hostlist, last_good

ANSWER_SECONDS = 60
LAST_GOOD_CONF = last_good.DIRECTORY / "slurm.conf"
# Where Slurm's commands look, and where slurmd keeps what the controller last sent it.
USUAL_CONFS = (Path("/etc/slurm/slurm.conf"), Path("/run/slurm/conf/slurm.conf"))
CACHED_CONF = Path("/var/lib/slurm/slurmd/conf-cache/slurm.conf")
# What Slurm's commands print when a daemon is down or hangs, and the daemon.
SILENCES = (
    (r"[Mm]unge", "munge"),
    (r"persistent connection|slurmdbd|talking to the database|^sacctmgr gave no answer", "slurmdbd"),
    (r"Unable to contact slurm controller|timed out|Zero Bytes|gave no answer", "slurmctld"),
)


class SlurmNode(NamedTuple):
    """A node as `scontrol show nodes` describes it."""

    states: frozenset[str]
    reason: str
    partitions: tuple[str, ...]
    gpus: int
    allocated_gpus: int = 0
    extra: str = ""
    reason_time: float = 0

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
    if last_good.read():
        return {"SLURM_CONF": str(LAST_GOOD_CONF)}
    # While slurmd cannot start, as with a GPU missing, the node must still be able to report that.
    has_only_cache = os.path.exists(CACHED_CONF) and not any(map(os.path.exists, USUAL_CONFS))
    return {"SLURM_CONF": str(CACHED_CONF)} if has_only_cache else {}


def ask(argv: Sequence[str], timeout: float = ANSWER_SECONDS) -> str:
    """Returns the command's output. If it fails because a daemon is down, the Refusal says how to restart that."""
    try:
        return programs.output_of(argv, timeout, environment())
    except Refusal as error:
        if daemon := silent_daemon(str(error).partition("` failed: ")[2]):
            fix = f"See `journalctl -u {daemon}`, and run `systemctl restart {daemon}` on the controller."
            raise Refusal(f"{error}\n{daemon} does not answer. {fix}") from error
        raise


def silent_daemon(complaint: str) -> str | None:
    return next((daemon for pattern, daemon in SILENCES if re.search(pattern, complaint)), None)


def controller_answers() -> bool:
    return programs.run(["scontrol", "ping"], 30).status == 0


def seconds_of(shown: str) -> float:
    """Reads a time as Slurm prints it, in this host's zone. Gives 0 for words such as N/A."""
    try:
        return time.mktime(time.strptime(shown, "%Y-%m-%dT%H:%M:%S"))
    except ValueError:
        return 0


def parse_nodes(shown: str) -> dict[str, SlurmNode]:
    """Reads `scontrol show nodes`."""

    def field(pattern: str, text: str) -> str:
        found = re.search(pattern, text, re.MULTILINE)
        return found[1].strip() if found else ""

    return {
        block.split()[0]: SlurmNode(
            states=frozenset(field(r"^ +State=(\S+)", block).split("+")),
            reason=re.sub(r" \[[^\[]*@[^\[]*\]$", "", field(r"^ +Reason=(.*)", block)),
            partitions=tuple(filter(None, field(r"^ +Partitions=(\S*)", block).split(","))),
            gpus=int(field(r"^ +CfgTRES=\S*gres/gpu=(\d+)", block) or 0),
            allocated_gpus=int(field(r"^ +AllocTRES=\S*gres/gpu=(\d+)", block) or 0),
            extra=field(r"^ +Extra=(.*)", block),
            reason_time=seconds_of(field(r"^ +Reason=.*@([\dT:-]+)\]$", block)),
        )
        for block in re.split(r"^NodeName=", shown, flags=re.MULTILINE)[1:]
    }


def node_states(only: str | None = None, timeout: float = ANSWER_SECONDS) -> dict[str, SlurmNode]:
    """All nodes, or the one that `only` names. Empty when Slurm says that it has no such node."""
    try:
        shown = ask(["scontrol", "--all", "show", "nodes", *([only] if only else [])], timeout)
    except Refusal as error:
        if only and f"Node {only} not found" in str(error):
            return {}
        raise
    if only and f"Node {only} not found" in shown:
        return {}
    nodes = parse_nodes(shown)
    # Taking a damaged answer for "no such node" would let a change through without a look at the queue.
    if only and (only not in nodes or nodes[only].states == {""}):
        raise Refusal(f"`scontrol show nodes {only}` does not give that node's state. It printed {shown[:200]!r}.")
    return nodes


def is_completing(names: Collection[str]) -> bool:
    return any("COMPLETING" in state.states for name, state in node_states().items() if name in names)


def queue(row_format: str, *options: str, timeout: float = ANSWER_SECONDS) -> list[str]:
    """One row for each job, in the form that squeue's --format gives it."""
    return ask(["squeue", "--all", "--noheader", f"--format={row_format}", *options], timeout).splitlines()


def jobs() -> list[Job]:
    rows = (row.split("|") for row in queue("%u|%a|%P"))
    return [Job(user, account, tuple(partitions.split(","))) for user, account, partitions in rows]


def busy_nodes(among: Collection[str] | None = None, timeout: float = ANSWER_SECONDS) -> set[str]:
    """Reads the queue, because a node with only suspended jobs shows as idle."""
    if among is not None and not among:
        return set()
    only = [f"--nodelist={next(iter(among))}"] if among and len(among) == 1 else []
    busy = {name for names in set(queue("%N", *only, timeout=timeout)) for name in hostlist.expand(names)}
    return busy if among is None else busy.intersection(among)


def update_nodes(names: Sequence[str], *settings: str, timeout: float = ANSWER_SECONDS) -> None:
    if names:
        ask(["scontrol", "update", f"NodeName={','.join(names)}", *settings], timeout)


def lift_drains(names: Sequence[str], verb: Literal["RESUME", "UNDRAIN"], timeout: float = ANSWER_SECONDS) -> None:
    try:
        update_nodes(names, f"State={verb}", timeout=timeout)
    except Refusal as error:
        if "Invalid node state" not in str(error):
            raise
        # For a node that has not registered since slurmctld started, Slurm lifts the drain and still reports this.
        shown = node_states(timeout=timeout)
        if any(name not in shown or shown[name].states & {"", "DRAIN", "FAIL", "DOWN"} for name in names):
            raise


def host_names(listed: str) -> list[str]:
    """Expands a host list that a person typed. Unlike hostlist.expand, Slurm also checks it."""
    return ask(["scontrol", "show", "hostnames", listed]).split()
