from __future__ import annotations

DOCUMENTATION = r"""
name: needing_an_idle_node
short_description: The changes that a run in check mode foresaw, and would not make under a job
description: Reads the results that the roles have registered.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: One host's entry in C(hostvars)., type: dict, required: true}
"""

RETURN = r"""
_value: {description: One line for each change., type: list, elements: str}
"""

from typing import Any

from ..plugin_utils.summary import needing_an_idle_node


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"needing_an_idle_node": needing_an_idle_node}
