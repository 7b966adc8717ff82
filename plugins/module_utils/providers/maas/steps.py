"""What a machine needs next. Each step follows from MAAS's own state, so a re-run or a lost reply repeats nothing."""

from __future__ import annotations

from typing import NamedTuple

from .client import Machine

NEW, COMMISSIONING, FAILED_COMMISSIONING, READY, DEPLOYED, DEPLOYING, ALLOCATED, FAILED_DEPLOYMENT = (
    0,
    1,
    2,
    4,
    6,
    9,
    10,
    11,
)
RELEASING, FAILED_RELEASING, ERASING, FAILED_ERASING, TESTING, FAILED_TESTING, BROKEN = 12, 13, 14, 15, 21, 22, 8
BUSY = (COMMISSIONING, DEPLOYING, RELEASING, ERASING, TESTING)
RELEASABLE = (ALLOCATED, DEPLOYING, DEPLOYED, FAILED_DEPLOYMENT, FAILED_RELEASING, FAILED_ERASING, BROKEN)
ROUTE = ("enlist", "commission", "allocate", "deploy")
LAST_STEP = {"enlisted": "enlist", "ready": "commission", "allocated": "allocate", "deployed": "deploy"}


class Step(NamedTuple):
    """`verb` is one of ROUTE, or release, wait, done or failed."""

    verb: str
    reason: str = ""


def next_step(machine: Machine | None, is_ours: bool, goal: str, retry: bool, redeploy: bool = False) -> Step:
    """With `retry`, a failure is taken for an earlier run's and the machine starts again."""
    if goal == "released":
        return _to_release(machine, is_ours, retry)
    if machine is None:
        return Step("enlist")
    status = machine["status"]
    if goal == "enlisted":
        return Step("done")
    if machine["owner"] and not is_ours and status not in (COMMISSIONING, TESTING, RELEASING, ERASING):
        return Step("failed", f"it is {machine['status_name']}, and {machine['owner']} has it for something else")
    if (
        is_ours
        and (redeploy or (retry and status in (FAILED_DEPLOYMENT, FAILED_RELEASING, FAILED_ERASING)))
        and status in RELEASABLE
    ):
        return Step("release")
    if status in BUSY:
        return Step("wait")
    if retry and status in (FAILED_COMMISSIONING, FAILED_TESTING):
        return Step("commission")
    verb = {NEW: "commission", READY: "allocate", ALLOCATED: "deploy", DEPLOYED: "done"}.get(status)
    if verb is None:
        return _failure(machine)
    return Step(verb if verb in remaining("enlist", goal) else "done")


def remaining(verb: str, goal: str) -> list[str]:
    """The steps from this one to the goal, if all go well."""
    if goal == "released":
        return [verb]
    route = ROUTE[: ROUTE.index(LAST_STEP[goal]) + 1]
    return ["release", *route[2:]] if verb == "release" else list(route[ROUTE.index(verb) :])


def _to_release(machine: Machine | None, is_ours: bool, retry: bool) -> Step:
    if machine is None or not is_ours:
        return Step("done")
    if machine["status"] in (RELEASING, ERASING):
        return Step("wait")
    if machine["status"] in RELEASABLE and (retry or machine["status"] not in (FAILED_RELEASING, FAILED_ERASING)):
        return Step("release")
    return _failure(machine)


def _failure(machine: Machine) -> Step:
    details = dict.fromkeys(
        filter(None, (machine.get(key) for key in ("status_name", "status_message", "error_description")))
    )
    return Step("failed", ": ".join(map(str, details)))
