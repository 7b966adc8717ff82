"""The reasons that Railyard gives for its drains: whose drain it is, and when site.yml may lift one of its own.

The scheduler's copy of the reason is the only record, so these texts are a stored format.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypedDict

from .interface import NodeState

SITE = "railyard site: "
PROVISION = "railyard provision: "
HEALTH = "railyard health: "
UPGRADE = "railyard upgrade: "
MAINTENANCE = "railyard maintenance: "
ACCEPT = "railyard accept: "
REPAIR = "railyard repair: "
# A sound node that the repair service holds for jobs that it moves.
SPARE = "railyard spare: "
# Slurm itself drains a node whose prolog or epilog fails, with a reason that begins like this.
PROLOG_FAILED = "Prolog error"
EPILOG_FAILED = "Epilog error"
SOFTWARE = "its software is changing"
RESOURCES = "its resources are changing"
MAX_LENGTH = 200
# Version 0.1.0 drained for a removal in the name of site.yml, and did not say which part was changing.
EARLIER_REMOVAL = f"{SITE}it is being removed"
EARLIER_PARTS = {SITE + SOFTWARE: "all", SITE + RESOURCES: "slurm"}
UNFINISHED = re.compile(r" \(unfinished: ([\w, -]+)\)$")


class Scope(TypedDict):
    """The tags that a run covers and skips. For roles that run without the role `cluster`, their names are the tags."""

    tags: list[str]
    skipped: list[str]


def make_reason(prefix: str, cause: str) -> str:
    """One line of limited length without double quotes, which a scheduler stores and shows unchanged."""
    return (prefix + " ".join(cause.replace('"', "'").split()))[:MAX_LENGTH].strip()


def site_reason(cause: str, parts: Iterable[str] = (), replacing: str = "") -> str:
    """A newer cause replaces an older one, but the parts that the older reason lists as unfinished stay listed."""
    text = make_reason(SITE, cause)
    names = sorted({*(re.sub(r"[^\w-]", "_", part) for part in parts), *unfinished_parts(replacing)})
    return f"{text} (unfinished: {', '.join(names)})" if names else text


def reason_of(owner: str, cause: str, replacing: str) -> str:
    """`owner` is the name of a playbook."""
    return site_reason(cause, replacing=replacing) if owner == "site" else make_reason(f"railyard {owner}: ", cause)


def is_site_reason(reason: str) -> bool:
    return reason.startswith(SITE) and reason != EARLIER_REMOVAL


def is_fenced_by_site(state: NodeState) -> bool:
    return state.fenced and is_site_reason(state.reason)


def is_fenced_by_others(state: NodeState) -> bool:
    """By a person, the health agent, the scheduler itself or a playbook other than site.yml."""
    return state.fenced and not is_site_reason(state.reason) and not is_spare(state)


def is_spare(state: NodeState) -> bool:
    """The repair service may open a spare at any moment, so whoever needs it closed must fence it anew."""
    return state.fenced and state.reason.startswith(SPARE)


def unfinished_parts(reason: str) -> list[str]:
    if found := UNFINISHED.search(reason):
        return found[1].split(", ")
    return [EARLIER_PARTS[reason]] if reason in EARLIER_PARTS else []


def may_lift(reason: str, scope: Scope) -> bool:
    """Whether a run that has succeeded on the node covered every part that the reason lists as unfinished."""

    def is_covered(part: str) -> bool:
        if part == "all":
            return "all" in scope["tags"] and not scope["skipped"]
        return part not in scope["skipped"] and ("all" in scope["tags"] or part in scope["tags"])

    return is_site_reason(reason) and all(map(is_covered, unfinished_parts(reason)))


def scope_of(roles: Sequence[str], tags: Sequence[str], skipped: Sequence[str]) -> Scope:
    names = [role.rpartition(".")[2] for role in roles]
    if "cluster" in names:
        return Scope(tags=list(tags), skipped=list(skipped))
    # Installing a driver, and the reboot for it, count as the part `gpu`.
    driver = ["gpu"] if {"nvidia", "rdma", "reboot"}.intersection(names) else []
    return Scope(tags=[*names, *driver, *(tag for tag in tags if tag != "all")], skipped=list(skipped))
