"""MAAS's own reason for a machine's failure. It is spread over the record, the script results and the events."""

from __future__ import annotations

from typing import Any

from ...errors import Refusal, some_of
from .client import Maas
from .records import Machine, Status

FAILED_SCRIPTS = (
    "Failed",
    "Timed out",
    "Failed installing dependencies",
    "Failed to apply custom network configuration",
)
# The states in which MAAS sets error_description. In any other, it is left from an earlier failure.
DESCRIBED = (Status.FAILED_COMMISSIONING, Status.FAILED_DEPLOYMENT, Status.FAILED_RELEASING, Status.FAILED_ERASING)


def reason(maas: Maas, machine: Machine) -> str:
    status, message = machine["status"], machine["status_message"] or ""
    if status == Status.BROKEN:
        # Its message is about the release that marking it broken began.
        details = [machine.get("error_description")]
    elif status in DESCRIBED and "fail" not in message.lower():
        details = [machine.get("error_description") or message]
    else:
        details = [message]
    try:
        if status == Status.BROKEN and not any(details):
            details.append(_comment_on_marking_broken(maas, machine))
        elif status == Status.FAILED_TESTING:
            details.append(_failed_scripts(maas, machine, "testing"))
        elif status == Status.FAILED_COMMISSIONING and "timed out" not in message:
            details.append(_failed_scripts(maas, machine, "commissioning"))
    except Refusal as error:
        details.append(f"more could not be read ({error})")
    return ": ".join(dict.fromkeys(filter(None, [machine["status_name"], *details]))).rstrip(".")


def _comment_on_marking_broken(maas: Maas, machine: Machine) -> str | None:
    """MAAS 3.4 returns the comment only among the events. The newest comes first."""
    query = {"op": "query", "hostname": machine["hostname"], "level": "DEBUG", "limit": 1000}
    events = maas.listing(maas.get("events/", query), "events")
    return next((event["description"] for event in events if "marking node broken" in event["type"].lower()), None)


def _failed_scripts(maas: Maas, machine: Machine, kind: str) -> str:
    runs = maas.listing(maas.get(f"nodes/{machine['system_id']}/results/", {"type": kind}))
    results = max(runs, key=lambda run: run["id"])["results"] if runs else []
    unpassed = [each for each in results if each["status_name"] not in ("Passed", "Skipped") and not each["suppressed"]]
    failed = [result for result in unpassed if result["status_name"] in FAILED_SCRIPTS]
    return some_of([f"{result['name']}{_device(result)} ({result['status_name']})" for result in failed or unpassed], 6)


def _device(result: dict[str, Any]) -> str:
    """A test of a disk or a port has that device among its parameters."""
    values = (parameter.get("value") for parameter in result["parameters"].values())
    return "".join(f" on {value['name']}" for value in values if isinstance(value, dict) and "name" in value)
