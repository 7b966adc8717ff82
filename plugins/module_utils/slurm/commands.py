"""Asking and telling a running slurmctld."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import programs
from ..store import STORE

# Railyard lifts only drains whose reason begins like this.
OWN_REASON = "railyard site: "
HEALTH_REASON = "railyard health: "
UPGRADE_REASON = "railyard upgrade: "
LAST_GOOD_CONF = STORE / "slurm/slurm.conf"


class NodeState(NamedTuple):
    states: frozenset[str]
    reason: str
    partitions: tuple[str, ...]
    gpus: int
    allocated_gpus: int = 0
    extra: str = ""

    @property
    def drained_by_railyard(self) -> bool:
        return "DRAIN" in self.states and self.reason.startswith(OWN_REASON)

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
    return {"SLURM_CONF": str(LAST_GOOD_CONF)} if os.access(LAST_GOOD_CONF, os.R_OK) else {}


def ask(argv: Sequence[str]) -> str:
    return programs.output_of(argv, env=environment())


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


def node_states() -> dict[str, NodeState]:
    return parse_nodes(ask(["scontrol", "--all", "show", "nodes"]))


def jobs() -> list[Job]:
    rows = ask(["squeue", "--all", "--noheader", "--format=%u|%a|%P"]).splitlines()
    return [Job(user, account, tuple(names.split(","))) for user, account, names in (row.split("|") for row in rows)]


def busy_nodes() -> set[str]:
    """From the queue, because a node with only suspended jobs shows as idle."""
    lists = set(ask(["squeue", "--all", "--noheader", "--format=%N"]).split())
    return {name for names in lists for name in ask(["scontrol", "show", "hostnames", names]).split()}


def drain(names: Sequence[str], reason: str) -> None:
    drain_with(names, own_reason(reason))


def drain_with(names: Sequence[str], whole_reason: str) -> None:
    _update(names, "State=DRAIN", f"Reason={whole_reason}")


def resume(names: Sequence[str]) -> None:
    _update(names, "State=RESUME")


def own_reason(reason: str) -> str:
    return (OWN_REASON + " ".join(reason.replace('"', "'").split()))[:200].strip()


def _update(names: Sequence[str], *settings: str) -> None:
    if names:
        ask(["scontrol", "update", f"NodeName={','.join(names)}", *settings])
