from __future__ import annotations

DOCUMENTATION = r"""
name: slurmdbd_conf
short_description: The text of slurmdbd.conf
description: Merges the given keys into Railyard's defaults. A null removes a key.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: Keys of slurmdbd.conf., type: dict, required: true}
"""

RETURN = r"""
_value: {description: The file., type: str}
"""

from typing import Any

from ..module_utils.slurm.config import render_dbd_conf


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"slurmdbd_conf": lambda overrides: render_dbd_conf(overrides or {})}
