from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_idle
short_description: Fail if this host is busy, and otherwise keep new jobs off it
description:
  - >-
    Where slurmd runs, the host is busy if it has a job. An idle node is drained, and the role C(verify) lifts that
    drain.
  - On a host without a scheduler, the host is busy if a process uses a GPU or one of Railyard's mounts.
  - If it cannot be told whether the host is busy, the task fails.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  name:
    description: This host's name in Slurm, which is its short host name.
    type: str
    required: true
  part:
    description: The tag that a later run must include to lift the drain.
    type: str
    default: gpu
  disturbs:
    description: >-
      What the coming change can disturb. On a host without a scheduler, the task fails while a process uses one of
      these.
    type: list
    elements: str
    choices: [gpus, mounts]
    default: [gpus, mounts]
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Make sure that the host is idle before a reboot
  railyard.gpu.slurm_idle:
    name: gpu01
"""

RETURN = r"""
changes:
  description: Always empty, because this module reports no changes.
  returned: always
  type: list
  elements: str
  sample: []
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import choice, gate
from ..module_utils.scheduler.interface import Resource

ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "part": {"type": "str", "default": "gpu"},
    "disturbs": {"type": "list", "elements": "str", "choices": ["gpus", "mounts"], "default": ["gpus", "mounts"]},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    disturbed = [Resource(name) for name in params["disturbs"]]
    decision = gate.take_this_host(choice.for_this_host(), params["name"], params["part"], disturbed, module.check_mode)
    if decision.obstacle:
        raise Refusal(f"This host must be idle, but {decision.obstacle}. Run this again when it is idle.")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
