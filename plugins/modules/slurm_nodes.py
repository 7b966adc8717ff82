from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_nodes
short_description: Keep bad nodes from jobs, return good ones, and report on all
description:
  - Runs on the first controller. It lifts only drains that it made, and never replaces another reason with its own.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  drain: {description: The reason for each node to drain., type: dict, default: {}}
  expect: {description: Nodes that should take jobs., type: list, elements: str, default: []}
  timeout: {description: Seconds to wait for them to register., type: int, default: 60}
  wait_for_jobs: {description: "Seconds to wait for the jobs of drained nodes, and then fail.", type: int}
"""

EXAMPLES = r"""
- name: Drain a node
  railyard.gpu.slurm_nodes:
    drain: {gpu07: It has 7 of 8 GPUs}
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
running: {description: Whether slurmctld runs., returned: success, type: bool}
out_of_service: {description: The reason for each node that takes no jobs., returned: when it runs, type: dict}
absent: {description: Expected nodes that did not register., returned: when it runs, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.errors import Refusal
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import commands, trial_job

ARGUMENTS = {
    "drain": {"type": "dict", "default": {}},
    "expect": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "int", "default": 60},
    "wait_for_jobs": {"type": "int"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if not Unit("slurmctld").active:
        return {"running": False}
    states = commands.node_states()
    for name, reason in module.params["drain"].items():
        state = states.get(name)
        if state and not state.held_by_others and state.reason != commands.own_reason(reason):
            changes.note(f"drain {name}: {reason}")
            if not module.check_mode:
                commands.drain([name], reason)
    if module.params["wait_for_jobs"] is not None and not module.check_mode:
        drained = set(module.params["drain"])
        if not programs.wait_for(lambda: not commands.busy_nodes() & drained, module.params["wait_for_jobs"], pause=5):
            raise Refusal(f"Jobs still run on {', '.join(sorted(drained))}, which stays drained. Run this again.")

    expected = [name for name in module.params["expect"] if name in states]

    def absent() -> list[str]:
        states.update(commands.node_states())
        return [name for name in expected if not states[name].answers]

    programs.wait_for(lambda: not absent(), 0 if module.check_mode else module.params["timeout"])
    if mended := [name for name in expected if states[name].drained_by_railyard and states[name].answers]:
        changes.note(f"resume {', '.join(mended)}")
        if not module.check_mode:
            commands.resume(mended)
            programs.wait_for(lambda: not set(absent()).intersection(mended), module.params["timeout"])
    in_service = [state for state in states.values() if state.takes_jobs]
    return {
        "running": True,
        "nodes": len(states),
        "nodes_in_service": len(in_service),
        "gpus_in_service": sum(state.gpus for state in in_service),
        "out_of_service": {
            name: state.reason or "+".join(sorted(state.states))
            for name, state in states.items()
            if not state.takes_jobs
        },
        "absent": [name for name in expected if not states[name].answers],
        "job_failed_before": trial_job.FAILED_MARK.exists(),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
