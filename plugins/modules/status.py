from __future__ import annotations

DOCUMENTATION = r"""
module: status
short_description: Say how a Slurm cluster is doing
description:
  - Runs on any host that has Slurm's commands. It changes nothing.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.read_only
"""

EXAMPLES = r"""
- name: Ask how the cluster is doing
  railyard.gpu.status:
  register: cluster

- name: Show the answer
  ansible.builtin.debug:
    var: cluster.lines
"""

RETURN = r"""
lines:
  description: The report on nodes, jobs, health, reservations, repairs, the last acceptance test and backups.
  returned: success
  type: list
  elements: str
  sample: ["Nodes: 8 (7 idle, 1 drained)", "GPUs: 64 (56 in service, 0 allocated)", "Jobs: none"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.acceptance import run
from ..module_utils.backup import schedule
from ..module_utils.errors import Refusal
from ..module_utils.health import status
from ..module_utils.module import Changes, run_module
from ..module_utils.repair import status as repair_status
from ..module_utils.scheduler import choice
from ..module_utils.slurm import member_sync

ARGUMENTS: dict[str, Any] = {}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    schedulers, lines = choice.each_of_cluster(), []
    repairs: list[str] = []
    for name, scheduler in schedulers.items():
        heading = f"{name}: " if len(schedulers) > 1 else ""
        try:
            states, repairs = repair_status.join(scheduler.nodes())
            running = [job for job in scheduler.jobs() if job.phase in ("running", "ending")]
            own = status.lines(states, scheduler.job_counts(), running, scheduler.reservations())
        except Refusal as error:
            if not heading:
                raise
            own = [f"NO ANSWER: {error}"]
        lines += [heading + line for line in own]
    acceptance = [run.latest_headline()] if "Slurm" in schedulers else []
    return {"lines": [*lines, *repairs, *acceptance, *schedule.status_lines(), *member_sync.status_lines()]}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
