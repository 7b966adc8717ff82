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
  owner:
    description: The playbook in whose name they are drained. Only the drains of V(site) are lifted.
    type: str
    choices: [site, remove_nodes, provision]
    default: site
  hand_over: {description: Nodes whose drains V(provision) leaves to V(site)., type: list, elements: str, default: []}
  expect: {description: Nodes that should take jobs., type: list, elements: str, default: []}
  unready: {description: Expected nodes whose drains must stay., type: list, elements: str, default: []}
  scope:
    description: The C(tags) that this run covers, and those C(skipped). A drain for any other part stays.
    type: dict
    default: {tags: [all], skipped: []}
  change_marks: {description: "Each host's change mark, to tell whether a test job is due.", type: dict, default: {}}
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
is_set_up: {description: Whether slurmctld has ever run here., returned: when it does not run, type: bool}
job_is_due: {description: Whether anything changed since a test job passed., returned: when it runs, type: bool}
out_of_service: {description: The reason for each node that takes no jobs., returned: when it runs, type: dict}
absent: {description: Expected nodes that did not register., returned: when it runs, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.errors import Refusal, some_of
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import drains
from ..module_utils.slurm import commands, install, trial_job
from ..module_utils.slurm.commands import NodeState
from ..module_utils.store import Store

ARGUMENTS = {
    "drain": {"type": "dict", "default": {}},
    "owner": {"type": "str", "choices": ["site", "remove_nodes", "provision"], "default": "site"},
    "hand_over": {"type": "list", "elements": "str", "default": []},
    "expect": {"type": "list", "elements": "str", "default": []},
    "unready": {"type": "list", "elements": "str", "default": []},
    "scope": {"type": "dict", "default": {"tags": ["all"], "skipped": []}},
    "change_marks": {"type": "dict", "default": {}},
    "timeout": {"type": "int", "default": 60},
    "wait_for_jobs": {"type": "int"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if not Unit("slurmctld").active:
        if module.params["wait_for_jobs"] is not None and install.has_run():
            cause = "slurmctld is not running, so it cannot say whether jobs run there"
            raise Refusal(f"{cause}. Run `systemctl start slurmctld` on the controller, and then this again.")
        return {"running": False, "is_set_up": install.has_run()}
    states = commands.node_states()
    drain(module, states, changes)

    expected = [name for name in module.params["expect"] if name in states]

    def absent() -> list[str]:
        states.update(commands.node_states())
        return [name for name in expected if not states[name].answers]

    programs.wait_for(lambda: not absent(), 0 if module.check_mode else module.params["timeout"])
    unready = set(module.params["unready"])
    ours = [name for name in expected if states[name].drained_by_railyard and name not in unready]
    if mended := [n for n in ours if states[n].answers and drains.may_lift(states[n].reason, module.params["scope"])]:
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
        "job_failed_before": trial_job.DUE_MARK.exists(),
        "job_is_due": trial_job.is_due(module.params["change_marks"]),
    }


def drain(module: AnsibleModule, states: dict[str, NodeState], changes: Changes) -> None:
    params, store = module.params, Store()
    named = zip(store.names_of(list(params["drain"])), params["drain"].values(), strict=True)
    causes = {name: cause for name, cause in named if name in states}
    reasons = {
        name: drains.reason_of(params["owner"], cause, replacing=states[name].reason)
        for name, cause in causes.items()
        if not states[name].held_by_others
    }
    for name in store.names_of(params["hand_over"]):
        if name in states and states[name].reason.startswith(drains.PROVISION):
            reasons[name] = drains.site_reason("it was deployed again", ["all"])
    for name, reason in reasons.items():
        if states[name].reason != reason:
            changes.note(f"drain {name}: {causes.get(name, reason)}")
            if not module.check_mode:
                commands.drain_with([name], reason)
    if params["wait_for_jobs"] is not None and not module.check_mode:
        await_jobs(list(causes), params["wait_for_jobs"])


def await_jobs(names: list[str], seconds: int) -> None:
    if not programs.wait_for(lambda: not commands.busy_nodes(names), seconds, pause=5):
        raise Refusal(
            f"Jobs still run on {some_of(sorted(names))}, which stays drained. Run this again, or keep the nodes "
            f"with `scontrol update State=RESUME NodeName={','.join(sorted(names))}`."
        )
    states = commands.node_states()
    if resumed := [name for name in names if not states[name].states & {"DRAIN", "FAIL", "DOWN"}]:
        raise Refusal(f"Somebody has put {some_of(resumed)} back in service. Run this again to go on all the same.")


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
