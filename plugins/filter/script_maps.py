from __future__ import annotations

DOCUMENTATION = r"""
name: script_maps
short_description: The operator's prologs and epilogs as ConfigMaps for Slinky
version_added: 0.2.0
description:
  - It fails for a script that is marked as secret, because a ConfigMap keeps none.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: What the lookup P(railyard.gpu.scripts#lookup) gives., type: dict, required: true}
"""

RETURN = r"""
_value: {description: One ConfigMap for each kind of script., type: list, elements: dict}
"""

from typing import Any

from ..plugin_utils.components.slinky import script_maps


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"script_maps": script_maps}
