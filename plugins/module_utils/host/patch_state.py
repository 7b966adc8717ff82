"""The security updates that a hold keeps from a host, and the kernel that it has not booted yet."""

from __future__ import annotations

import platform
import re
import time
from collections.abc import Mapping
from typing import TypedDict

from .. import programs
from ..errors import Refusal, some_of
from . import packages, stack_survey

STALE_DAYS = 7


class PatchState(TypedDict):
    # Each as its name and the version that waits.
    held_back: list[str]
    waiting_kernel: str | None
    has_fresh_lists: bool


def read() -> PatchState:
    held = {package.name: package.version for package in packages.installed(["*"]) if package.held}
    offers = security_versions(programs.output_of(["apt-cache", "madison", *held], 120)) if held else {}
    newest, running = stack_survey.newest_kernel(), platform.release()
    # apt dates a list as the mirror does, so only this directory tells when it last asked.
    asked = packages.APT_LISTS / "partial"
    has_lists = any(packages.APT_LISTS.glob("*-security_*Packages*")) and asked.exists()
    return PatchState(
        held_back=[
            f"{name} {version}" for name, version in sorted(offers.items()) if _is_newer(version, held.get(name))
        ],
        waiting_kernel=newest if newest and _is_newer(newest, running) else None,
        has_fresh_lists=has_lists and time.time() - asked.stat().st_mtime < STALE_DAYS * 86400,
    )


def security_versions(madison: str) -> dict[str, str]:
    """The newest version of each package in a security archive. apt-cache lists the newest first."""
    rows = re.findall(r"^ *([^\s:]+)\S* \| +(\S+) \| \S+ \S+-security/\S+ \S+ Packages$", madison, re.MULTILINE)
    return dict(reversed(rows))


def lines(states: Mapping[str, PatchState | None]) -> list[str]:
    """One line for each finding, with the hosts that share it. None stands for a host that gave no answer."""
    hosts: dict[str, list[str]] = {}
    for host, state in states.items():
        for finding in _findings(state):
            hosts.setdefault(finding, []).append(host)
    found = [f"Patches: {some_of(names)}: {finding}" for finding, names in hosts.items()]
    return found or ["Patches: no held package has a security update waiting, and no kernel waits for a reboot"]


def _findings(state: PatchState | None) -> list[str]:
    if state is None:
        return ["no answer"]
    found = []
    if state["held_back"]:
        found.append(f"a hold keeps back the security updates {some_of(state['held_back'], 6)}")
    if state["waiting_kernel"]:
        found.append(f"the kernel {state['waiting_kernel']} waits for a reboot")
    if not state["has_fresh_lists"]:
        found.append(f"cannot tell, since apt has read no security archive in {STALE_DAYS} days")
    return found


def _is_newer(version: str, than: str | None) -> bool:
    if than is None:
        return False
    outcome = programs.run(["dpkg", "--compare-versions", version, "gt", than])
    if outcome.status not in (0, 1):
        raise Refusal(f"dpkg cannot compare {version} with {than}: {outcome.complaint}")
    return outcome.status == 0
