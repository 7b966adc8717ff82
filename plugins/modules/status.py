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

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.acceptance import run
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import commands, status

ARGUMENTS: dict[str, Any] = {}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    latest = run.REPORTS / "latest.json"
    accepted = run.headline(json.loads(latest.read_text())) if latest.exists() else "Acceptance test: none on record."
    return {"lines": [*status.lines(commands.node_states(), status.job_counts()), accepted]}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
