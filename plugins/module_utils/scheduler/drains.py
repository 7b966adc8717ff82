"""Whose drain it is, and when site.yml may lift one of its own. The reason in Slurm is the only record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypedDict

SITE = "railyard site: "
PROVISION = "railyard provision: "
# Earlier releases drained for a removal in the name of site.yml, and did not say which part was changing.
EARLIER_REMOVAL = f"{SITE}it is being removed"
SOFTWARE, RESOURCES = "its software is changing", "its resources are changing"
EARLIER_PARTS = {SITE + SOFTWARE: "all", SITE + RESOURCES: "slurm"}
UNFINISHED = re.compile(r" \(unfinished: ([\w, -]+)\)$")


class Scope(TypedDict):
    """The tags that a run covers and skips. For roles that run without the role `cluster`, their names are the tags."""

    tags: list[str]
    skipped: list[str]


def is_sites(reason: str) -> bool:
    return reason.startswith(SITE) and reason != EARLIER_REMOVAL


def unfinished_parts(reason: str) -> list[str]:
    if found := UNFINISHED.search(reason):
        return found[1].split(", ")
    return [EARLIER_PARTS[reason]] if reason in EARLIER_PARTS else []


def reason_of(owner: str, cause: str, replacing: str) -> str:
    return site_reason(cause, replacing=replacing) if owner == "site" else f"railyard {owner}: {cause}"


def site_reason(cause: str, parts: Iterable[str] = (), replacing: str = "") -> str:
    """A newer cause replaces an older one, but what was left half done stays on record."""
    text = (SITE + " ".join(cause.replace('"', "'").split()))[:200].strip()
    names = sorted({*(re.sub(r"[^\w-]", "_", part) for part in parts), *unfinished_parts(replacing)})
    return f"{text} (unfinished: {', '.join(names)})" if names else text


def may_lift(reason: str, scope: Scope) -> bool:
    """For a node on which this run has succeeded."""

    def is_covered(part: str) -> bool:
        if part == "all":
            return "all" in scope["tags"] and not scope["skipped"]
        return part not in scope["skipped"] and not {"all", part}.isdisjoint(scope["tags"])

    return is_sites(reason) and all(map(is_covered, unfinished_parts(reason)))


def scope_of(roles: Sequence[str], tags: Sequence[str], skipped: Sequence[str]) -> Scope:
    names = [role.rpartition(".")[2] for role in roles]
    if "cluster" in names:
        return Scope(tags=list(tags), skipped=list(skipped))
    # Installing a driver, and the reboot for it, count as the part `gpu`.
    driver = ["gpu"] if {"nvidia", "rdma", "reboot"}.intersection(names) else []
    return Scope(tags=[*names, *driver, *(tag for tag in tags if tag != "all")], skipped=list(skipped))
