from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_test_job
short_description: Prove that the cluster runs a job
description:
  - Runs on the first controller. The job takes up to four idle nodes with all their GPUs, and counts the GPUs it sees.
  - Where no node is idle, it takes one CPU beside other jobs.
  - It never waits in the queue. A failed job is a verdict, not a failure of the task, and the next run tries again.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  nodes: {description: "The nodes to choose from; all, when empty.", type: list, elements: str, default: []}
  avoid: {description: Nodes that the job must not use., type: list, elements: str, default: []}
  change_marks: {description: "Each host's change mark, to remember when the job passes.", type: dict, default: {}}
  timeout: {description: The deadline in seconds., type: int, default: 120}
"""

EXAMPLES = r"""
- name: Run a test job on idle nodes
  railyard.gpu.slurm_test_job:
"""

RETURN = r"""
verdict: {description: "V(passed), V(failed) or V(not run).", returned: success, type: str}
reason: {description: "Where it ran, or why it failed or did not run.", returned: success, type: str}
failed_nodes: {description: The nodes of a job that failed., returned: when it ran, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import commands, trial_job

ARGUMENTS = {
    "nodes": {"type": "list", "elements": "str", "default": []},
    "avoid": {"type": "list", "elements": "str", "default": []},
    "change_marks": {"type": "dict", "default": {}},
    "timeout": {"type": "int", "default": 120},
}
EPILOG_SECONDS = 15


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if module.check_mode:
        return {"verdict": "not run", "reason": "check mode"}
    states, avoid, timeout = commands.node_states(), set(module.params["avoid"]), module.params["timeout"]
    candidates = [name for name in module.params["nodes"] or states if name not in avoid]
    trial = trial_job.choose(states, candidates) or trial_job.choose_beside_jobs(states, candidates)
    if trial is None:
        return {"verdict": "not run", "reason": "no idle node"}
    verdict, reason = trial_job.judge(trial, programs.run(trial_job.command(trial, timeout), timeout))
    # The epilogs are part of the test.
    programs.wait_for(lambda: not commands.is_completing(trial.nodes), EPILOG_SECONDS, pause=0.2)
    if verdict == "failed":
        trial_job.DUE_MARK.touch()
    elif verdict == "passed":
        trial_job.note_passed(module.params["change_marks"])
    return {"verdict": verdict, "reason": reason, "failed_nodes": trial.nodes if verdict == "failed" else []}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
