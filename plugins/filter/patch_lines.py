from __future__ import annotations

DOCUMENTATION = r"""
name: patch_lines
short_description: Sum up the hosts' patch states
version_added: 0.2.0
description: Gives one line for each finding, with the hosts that share it.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: The result of M(railyard.gpu.patch_state) for each host by name., type: dict, required: true}
"""

RETURN = r"""
_value: {description: The lines., type: list, elements: str}
"""

from collections.abc import Mapping
from typing import Any

from ..module_utils.host import patch_state


def patch_lines(results: Mapping[str, Mapping[str, Any]]) -> list[str]:
    return patch_state.lines({host: result.get("state") for host, result in results.items()})


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"patch_lines": patch_lines}
