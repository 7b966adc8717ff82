from __future__ import annotations

DOCUMENTATION = r"""
name: change_marks
short_description: The mark of each host's last change
description: A test job is due while a host's mark differs from the one that it had when a job last passed.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: The value of C(hostvars)., type: dict, required: true}
  hosts: {description: The hosts of the run., type: list, elements: str, required: true}
"""

RETURN = r"""
_value: {description: The mark by inventory name., type: dict}
"""

from collections.abc import Mapping
from typing import Any


def change_mark(variables: Mapping[str, Any]) -> str:
    discovered, facts = variables.get("preflight_discovered", {}), variables.get("ansible_facts", {})
    has_changed_since = "status" in discovered and facts.get("railyard_touched_after") == discovered["status"]["clock"]
    return str(facts.get("railyard_change_mark", "") if has_changed_since else discovered.get("change_mark", ""))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"change_marks": lambda by_host, hosts: {host: change_mark(by_host[host]) for host in hosts}}
