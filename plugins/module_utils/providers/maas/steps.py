"""What a machine needs next. Each step follows from MAAS's own state, so a re-run or a lost reply repeats nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .membership import CLUSTER, Seen
from .records import IN_RESCUE, Status, annotations_of, has_lost_an_address, lacks_hardware_data, links_of

BUSY = (Status.COMMISSIONING, Status.TESTING, Status.RELEASING, Status.ERASING)
FAILED_RELEASE = (Status.FAILED_RELEASING, Status.FAILED_ERASING)
RELEASABLE = (
    *(Status.ALLOCATED, Status.DEPLOYING, Status.DEPLOYED, Status.FAILED_DEPLOYMENT, Status.BROKEN),
    *FAILED_RELEASE,
)
ROUTE = ("enlist", "commission", "configure", "allocate", "deploy")
LAST_STEP = {"enlisted": "enlist", "ready": "configure", "allocated": "allocate", "deployed": "deploy"}
MARK_FIXED = "When it is repaired, mark it fixed in MAAS and run this again"
KEEP_ADDRESS = "To keep its system, give it its address as a static one in MAAS while it is Broken"
LEAVE_RESCUE = "Take it out of rescue mode in MAAS, and run this again"


class Step(NamedTuple):
    """`verb` is one of ROUTE, or test, release, power_on, wait or done.

    It is `failed` where MAAS has a reason to give, and `refused` where Railyard has. `advice` goes with those two.
    """

    verb: str
    advice: str = ""

    @property
    def is_request(self) -> bool:
        return self.verb not in ("wait", "done", "failed", "refused")


@dataclass(frozen=True)
class Intent:
    goal: str
    user: str
    # Other users whose machines may be released.
    owners: Sequence[str] = ()
    # The steps of this run so far. Before the first, whatever a machine shows is an earlier run's doing.
    taken: Sequence[str] = ()
    retry_failed: bool = True
    redeploy: bool = False
    needs_configuring: bool = False
    # Whether a role of the machine keeps anything that a new deployment could not bring back.
    holds_data: bool = True

    @property
    def may_retry(self) -> bool:
        return self.retry_failed and not self.taken


def next_step(seen: Seen | None, intent: Intent) -> Step:
    if intent.goal == "released":
        step = _towards_release(seen, intent)
    elif seen is None:
        step = Step("enlist")
    elif intent.goal == "enlisted":
        step = Step("done")
    else:
        step = _for_member(seen, intent) if seen.is_member else _for_newcomer(seen, intent)
    if step.verb in ROUTE and step.verb not in remaining("enlist", intent.goal):
        return Step("done")
    return _if_allowed(step, seen, intent) if step.is_request else step


def remaining(verb: str, goal: str) -> list[str]:
    """Return the steps from this one to the goal, if all go well."""
    if goal == "released" or verb == "power_on":
        return [verb]
    route = ROUTE[: ROUTE.index(LAST_STEP[goal]) + 1]
    if verb in ("release", "test"):
        return [verb, *route[ROUTE.index("configure") :]]
    return list(route[ROUTE.index(verb) :])


def _if_allowed(step: Step, seen: Seen | None, intent: Intent) -> Step:
    if step.verb in intent.taken:
        # MAAS can accept a step and later put the machine back, as when its BMC fails.
        return Step("failed", f"The {step.verb} step did not last. Mend the cause, and run this again")
    if seen is None:
        return step
    if seen.is_member and seen.owner not in (None, intent.user):
        if step.verb not in ("release", "test"):
            return Step("refused", f"it is allocated to {seen.owner}. To {step.verb} it, use that user's key")
        if seen.owner not in intent.owners:
            advice = "If it is this cluster's, use that user's key, or name that user in `owners`"
            return Step("refused", f"{seen.owner} has it, for a cluster of the same name. {advice}")
    if seen.machine["locked"]:
        return Step("refused", f"it is locked. To {step.verb} it, unlock it in MAAS and run this again")
    return step


def _for_newcomer(seen: Seen, intent: Intent) -> Step:
    machine, status = seen.machine, seen.machine["status"]
    if status in BUSY:
        return Step("wait")
    if status == Status.READY and intent.goal == "deployed" and lacks_hardware_data(machine):
        return Step("commission")
    if status == Status.READY:
        return Step("configure" if intent.needs_configuring else "allocate")
    if status == Status.BROKEN:
        return Step("failed", MARK_FIXED)
    if status in (Status.NEW, Status.FAILED_COMMISSIONING, Status.FAILED_TESTING):
        # Commissioning makes the caller the owner, and a failure leaves it so. That is no allocation.
        if machine["owner"] not in (None, intent.user, *intent.owners):
            advice = f"{machine['owner']} was working on it. Use that user's key, or name that user in `owners`"
            return Step("failed", advice)
        if status == Status.FAILED_TESTING and (machine["distro_series"] or CLUSTER in annotations_of(machine)):
            return Step("failed", "It is deployed for something else, so it is left alone")
        if status == Status.NEW:
            return Step("commission")
        # MAAS does not commission a machine that failed a test.
        return Step("test" if status == Status.FAILED_TESTING else "commission") if intent.may_retry else Step("failed")
    if machine["owner"]:
        return Step("refused", f"it is {machine['status_name']}, and {machine['owner']} has it for something else")
    if status == Status.DEPLOYED:
        return Step("refused", "it is Deployed, but not for this cluster. If its system can go, release it in MAAS")
    return Step("failed", LEAVE_RESCUE if status in IN_RESCUE else "")


def _for_member(seen: Seen, intent: Intent) -> Step:
    status, is_first = seen.machine["status"], not intent.taken
    if status in IN_RESCUE:
        return Step("failed", LEAVE_RESCUE)
    if intent.redeploy and is_first:
        if status in RELEASABLE:
            return Step("release")
        if status == Status.TESTING:
            return Step("refused", "it is Testing, and MAAS cannot release it. Run this again when that has ended")
        if status == Status.FAILED_TESTING:
            return Step("test")
    if status in BUSY or (status == Status.DEPLOYING and not _was_just_released(intent)):
        return Step("wait")
    if _was_just_released(intent):
        return Step("failed", "It was not released. Mend the cause, and run this again")
    if status == Status.ALLOCATED:
        # Disks can be changed, and the agent name set, only by way of Ready.
        return Step("release" if intent.needs_configuring or not seen.has_agent_name else "deploy")
    if status == Status.DEPLOYED:
        return Step("done") if seen.has_agent_name or intent.goal != "deployed" else _back_in_service(seen, intent)
    if status == Status.FAILED_TESTING:
        # A test that passes now would leave it Ready, and so end its deployment.
        return Step("failed", "To keep its system, override the failed test in MAAS. Otherwise redeploy it")
    if status == Status.BROKEN:
        at_risk = intent.holds_data and any(link["mode"] == "auto" for link in links_of(seen.machine))
        return Step("failed", f"{KEEP_ADDRESS}. {MARK_FIXED}" if at_risk else MARK_FIXED)
    return Step("release") if intent.may_retry and status in RELEASABLE else Step("failed")


def _was_just_released(intent: Intent) -> bool:
    return "release" in intent.taken and "allocate" not in intent.taken


def _back_in_service(seen: Seen, intent: Intent) -> Step:
    """For a machine that is Deployed again after MAAS began to release it: it was marked fixed, or its BMC failed."""
    is_off, has_addresses = seen.machine["power_state"] == "off", not has_lost_an_address(seen.machine)
    if has_addresses and not is_off:
        return Step("done")
    if has_addresses and seen.machine["owner"]:
        return Step("wait" if "power_on" in intent.taken else "power_on")
    if is_off and not intent.holds_data and intent.may_retry:
        return Step("release")
    if has_addresses:
        cause, fix = "MAAS cannot switch it on, as it has no owner", "Switch it on at its BMC, and run this again"
    else:
        cause = "MAAS has taken its address back"
        fix = "docs/providers/maas.md says how to keep its system. If that can go, release it in MAAS or redeploy it"
    return Step("refused", f"it was marked broken and fixed, and {cause}. {fix}")


def _towards_release(seen: Seen | None, intent: Intent) -> Step:
    if seen is None or not (seen.is_member or "release" in intent.taken):
        return Step("done")
    status = seen.machine["status"]
    if status in (Status.RELEASING, Status.ERASING):
        return Step("wait")
    if status in FAILED_RELEASE and not intent.may_retry:
        return Step("failed", "Mend the cause, and run this again")
    if not seen.is_member:
        return Step("done")
    if status in RELEASABLE:
        return Step("release")
    if status == Status.TESTING:
        return Step("wait")
    if status == Status.FAILED_TESTING:
        return Step("failed", "MAAS cannot release it in that state. Override the failed test, and run this again")
    return Step("failed", LEAVE_RESCUE if status in IN_RESCUE else "")
