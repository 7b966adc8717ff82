from __future__ import annotations

DOCUMENTATION = r"""
name: pending
short_description: The changes that wait for busy nodes
description: One line for each set of hosts that wait for the same changes.
author: The Railyard maintainers
options:
  _input: {description: C(hostvars)., type: dict, required: true}
  hosts: {description: The hosts to look at., type: list, elements: str, required: true}
"""

RETURN = r"""
_value: {description: The lines., type: list, elements: str}
"""

from typing import Any

from ..module_utils.summary import pending_on_hosts


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"pending": pending_on_hosts}
