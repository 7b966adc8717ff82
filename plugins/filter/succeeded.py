from __future__ import annotations

DOCUMENTATION = r"""
name: succeeded
short_description: The hosts on which a task ran and succeeded
description: A host on which the task was skipped, or which did not answer, is left out.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: The value of C(hostvars)., type: dict, required: true}
  hosts: {description: The hosts to choose from., type: list, elements: str, required: true}
  result: {description: The name under which the task registered its result., type: str, required: true}
"""

RETURN = r"""
_value: {description: Their inventory names., type: list, elements: str}
"""

from collections.abc import Mapping
from typing import Any


def succeeded(variables_by_host: Mapping[str, Mapping[str, Any]], hosts: list[str], result: str) -> list[str]:
    def has_succeeded(outcome: Mapping[str, Any] | None) -> bool:
        return bool(outcome and not any(map(outcome.get, ("failed", "skipped", "unreachable"))))

    return [host for host in hosts if has_succeeded(variables_by_host[host].get(result))]


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"succeeded": succeeded}
