"""A module cannot print while it runs, so maas_machines works in stretches, with a line of progress between them."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..modules.maas_machines import ARGUMENTS

STRETCH_SECONDS = 30


def in_stretches(call: Callable[[dict[str, Any]], dict[str, Any]], arguments: dict[str, Any]) -> dict[str, Any]:
    seconds = int(arguments.get("timeout", ARGUMENTS["timeout"]["default"]))
    deadline, shown = time.monotonic() + seconds, None
    gathered: dict[str, list[Any]] = {"changes": [], "diff": []}
    while True:
        arguments["timeout"] = max(0, min(STRETCH_SECONDS, int(deadline - time.monotonic())))
        result = call(dict(arguments))
        for key, items in gathered.items():
            items += result.get(key, [])
        if result.get("failed") or not result["waiting"] or time.monotonic() > deadline:
            break
        if result["progress"] != shown:
            Display().display(f"MAAS: {(shown := result['progress'])}")
        arguments |= {"retry_failed": False, "redeploy": [], "given_up": result["failures"]}
    result |= {**gathered, "changed": bool(gathered["changes"])}
    if not result.get("failed"):
        result["failures"] |= dict.fromkeys(result["waiting"], f"it is not there after {seconds} s. Run this again")
        result["failure_lines"] = [f"{name}: {reason}" for name, reason in sorted(result["failures"].items())]
        if result["failures"] and boolean(arguments.get("fail_on_failures", True)):
            result |= {"failed": True, "msg": "\n".join(result["failure_lines"])}
    return result
