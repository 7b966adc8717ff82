from __future__ import annotations

DOCUMENTATION = r"""
name: left_undone
short_description: The summary's lines about what waits or was given up
description: One line for each set of hosts that have the same left to do.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: C(hostvars)., type: dict, required: true}
  hosts: {description: The hosts to look at., type: list, elements: str, required: true}
"""

RETURN = r"""
_value: {description: The lines., type: list, elements: str}
"""

from typing import Any

from ..plugin_utils.summary import left_undone


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"left_undone": left_undone}
