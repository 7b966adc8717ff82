from __future__ import annotations

DOCUMENTATION = r"""
name: controller_group
short_description: The group whose first host keeps the cluster's records and secrets
version_added: 0.2.0
description:
  - That is C(slurm_controller), or C(kubernetes_control_plane) in a cluster without Slurm.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: The value of C(groups)., type: dict, required: true}
"""

RETURN = r"""
_value: {description: The group's name., type: str}
"""

from typing import Any

from ..module_utils.records import controller_group


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"controller_group": controller_group}
