from __future__ import annotations

DOCUMENTATION = r"""
name: first_by
short_description: The first host with each value of a result
description: It picks one host to work for all those that need the same thing.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: C(hostvars)., type: dict, required: true}
  hosts: {description: "The hosts to look at, best first.", type: list, elements: str, required: true}
  result: {description: The name of a registered result., type: str, required: true}
  key: {description: A key of that result. Hosts that lack it are passed over., type: str, required: true}
"""

RETURN = r"""
_value: {description: Each value with its first host., type: dict}
"""

from collections.abc import Mapping
from typing import Any


def first_by(variables_by_host: Mapping[str, Any], hosts: list[str], result: str, key: str) -> dict[str, str]:
    values = ((variables_by_host[host].get(result, {}).get(key), host) for host in reversed(hosts))
    return {value: host for value, host in values if value}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"first_by": first_by}
