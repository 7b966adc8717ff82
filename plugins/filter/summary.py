from __future__ import annotations

DOCUMENTATION = r"""
name: summary
short_description: The lines that end site.yml
description: Says what takes jobs, how the test job went, and what was skipped, failed or is pending.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: The result of M(railyard.gpu.plan)., type: dict, required: true}
  failed: {description: Hosts that failed on the way., type: list, elements: str, required: true}
  cluster: {description: The result of M(railyard.gpu.slurm_nodes)., type: dict, required: true}
  job: {description: The result of M(railyard.gpu.slurm_test_job)., type: dict, required: true}
  pending: {description: Changes that wait for jobs to end., type: list, elements: str, required: true}
  undone: {description: The result of the filter C(left_undone)., type: list, elements: str}
"""

RETURN = r"""
_value: {description: The lines., type: list, elements: str}
"""

from typing import Any

from ..plugin_utils.summary import site_lines


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"summary": site_lines}
