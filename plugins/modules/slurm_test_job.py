from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_test_job
short_description: Prove that the cluster runs a job
description:
  - Runs on the first controller. The job takes up to four idle nodes with all their GPUs, and counts the GPUs it sees.
  - Where no node is idle, it takes one CPU beside other jobs.
  - It never waits in the queue. A failed job is a verdict, not a failure of the task, and the next run tries again.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.not_run
  - railyard.gpu.internal
options:
  nodes:
    description: The nodes that the job may use. An empty list means all nodes.
    type: list
    elements: str
    default: []
  avoid:
    description: Nodes that the job must not use.
    type: list
    elements: str
    default: []
  change_marks:
    description: >-
      The C(change_mark) of each host. They are stored when the job passes, so that no job is due until a host
      changes.
    type: dict
    default: {}
  timeout:
    description: The number of seconds after which the job counts as failed.
    type: int
    default: 120
"""

EXAMPLES = r"""
- name: Run a test job on idle nodes
  railyard.gpu.slurm_test_job:
"""

RETURN = r"""
verdict:
  description: One of V(passed), V(failed) and V(not run).
  returned: success
  type: str
  sample: "passed"
reason:
  description: Where the job ran, or why it failed or did not run.
  returned: success
  type: str
  sample: "on gpu01, gpu02 with 16 GPUs"
failed_nodes:
  description: The nodes of the job if it failed, and otherwise none.
  returned: outside check mode
  type: list
  elements: str
  sample: []
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import choice
from ..module_utils.slurm import trial_job

ARGUMENTS = {
    "nodes": {"type": "list", "elements": "str", "default": []},
    "avoid": {"type": "list", "elements": "str", "default": []},
    "change_marks": {"type": "dict", "default": {}},
    "timeout": {"type": "int", "default": 120},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if module.check_mode:
        return {"verdict": "not run", "reason": "check mode"}
    scheduler, avoid = choice.for_cluster(), set(module.params["avoid"])
    candidates = [name for name in module.params["nodes"] or scheduler.nodes() if name not in avoid]
    verdict, reason, nodes = scheduler.run_test_job(candidates, module.params["timeout"])
    if verdict == "failed":
        trial_job.DUE_MARK.touch()
    elif verdict == "passed":
        trial_job.note_passed(module.params["change_marks"])
    return {"verdict": verdict, "reason": reason, "failed_nodes": list(nodes) if verdict == "failed" else []}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
