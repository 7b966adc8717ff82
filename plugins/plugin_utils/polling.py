"""A module cannot print while it runs, so the task calls maas_machines again and again, and prints the progress."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..module_utils.errors import some_of
from ..modules.maas_machines import ARGUMENTS

SECONDS_PER_CALL = 30
Result = dict[str, Any]


def poll(call: Callable[[dict[str, Any]], Result], arguments: dict[str, Any]) -> Result:
    timeout = arguments.get("timeout", ARGUMENTS["timeout"]["default"])
    if not str(timeout).isdigit():
        return {"failed": True, "msg": f"timeout is {timeout}. Give a whole number of seconds."}
    deadline, shown = time.monotonic() + int(timeout), None
    gathered: dict[str, list[Any]] = {"changes": [], "diff": [], "notices": []}
    while True:
        arguments["timeout"] = max(0, min(SECONDS_PER_CALL, int(deadline - time.monotonic())))
        result = call(dict(arguments))
        for key, items in gathered.items():
            items += result.get(key, [])
        if result.get("failed") or not result["waiting"] or time.monotonic() > deadline:
            break
        if result["progress"] != shown:
            shown = result["progress"]
            Display().display(f"MAAS: {shown}")
        arguments |= {"given_up": result["failures"], "steps_taken": result["steps_taken"]}
    # Ansible adds the arguments when it rejects one, and cannot know the passwords in by_machine for secrets.
    result.pop("invocation", None)
    result |= {**gathered, "changed": bool(gathered["changes"])}
    if not result.get("failed"):
        _conclude(result, int(timeout), boolean(arguments.get("fail_on_failures", True)))
    return result


def _conclude(result: Result, timeout: int, fail_on_failures: bool) -> None:
    for name in result["waiting"]:
        result["failures"][name] = f"it is still {result['states'].get(name)} after {timeout} s. Run this again"
    result["failure_lines"] = [f"{name}: {reason}" for name, reason in sorted(result["failures"].items())]
    result["notices"] = [*dict.fromkeys(result["notices"]), *_redeploy_notices(result["needs_redeploy"])]
    if result["failures"] and fail_on_failures:
        result |= {"failed": True, "msg": "\n".join(result["failure_lines"])}


def _redeploy_notices(needs_redeploy: dict[str, list[str]]) -> list[str]:
    names_by_change: dict[str, list[str]] = {}
    for name, differences in needs_redeploy.items():
        names_by_change.setdefault("; ".join(differences), []).append(name)
    return [
        f"{some_of(names)}: deployed, and left as it is. It needs a redeploy (provision_redeploy) to {change}."
        for change, names in names_by_change.items()
    ]
