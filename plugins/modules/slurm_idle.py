from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_idle
short_description: Drain this node if it has no job, and fail if it has one
description:
  - A node that cannot ask Slurm counts as busy. The role C(verify) lifts the drain.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  name: {description: This host's name in Slurm., type: str, required: true}
  part: {description: The tag that a run must include to lift the drain., type: str, default: gpu}
"""

EXAMPLES = r"""
- name: Keep jobs away
  railyard.gpu.slurm_idle: {name: gpu01}
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import idle

ARGUMENTS = {"name": {"type": "str", "required": True}, "part": {"type": "str", "default": "gpu"}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    busy, _ = idle.take_this_node(module.params["name"], module.params["part"], module.check_mode)
    if busy:
        raise Refusal("It has jobs, or cannot ask Slurm whether it has. Run site.yml again when it is idle.")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
