from __future__ import annotations

DOCUMENTATION = r"""
module: status
short_description: Say how a Slurm cluster is doing
description:
  - Runs on any host that has Slurm's commands. It changes nothing.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
"""

EXAMPLES = r"""
- name: Ask Slurm
  railyard.gpu.status:
"""

RETURN = r"""
lines: {description: "Nodes, jobs, findings and the last test.", returned: success, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.acceptance import run
from ..module_utils.backup import schedule
from ..module_utils.health import status
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import commands

ARGUMENTS: dict[str, Any] = {}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    cluster = status.lines(commands.node_states(), status.job_counts())
    return {"lines": [*cluster, run.latest_headline(), *schedule.status_lines()]}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
