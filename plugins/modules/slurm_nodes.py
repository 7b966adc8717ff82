from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_nodes
short_description: Drain nodes, return them to service, and report on all of them
description:
  - Runs on the first controller.
  - It lifts only the drains of C(site.yml), and never replaces the reason of somebody else's drain.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  drain:
    description: The nodes to drain, as a mapping from each node's name to the cause.
    type: dict
    default: {}
  owner:
    description: >-
      The playbook that the reasons in O(drain) name as their owner. This module lifts only the drains of V(site).
    type: str
    choices: [site, remove_nodes, provision]
    default: site
  hand_over:
    description: >-
      Nodes that the playbook C(provision) has deployed again. Their drains pass to C(site.yml), which may then lift
      them.
    type: list
    elements: str
    default: []
  expect:
    description: >-
      Nodes that should take jobs. The module waits for them to register, and lifts the drains that C(site.yml) placed
      on them.
    type: list
    elements: str
    default: []
  unready:
    description: Nodes of O(expect) whose drains must stay, because this run did not finish on them.
    type: list
    elements: str
    default: []
  scope:
    description: >-
      The C(tags) that this run covers and those that it C(skipped). A drain that lists another tag as unfinished
      stays.
    type: dict
    default: {tags: [all], skipped: []}
  change_marks:
    description: The C(change_mark) of each host, as M(railyard.gpu.ensure) returns it. It decides RV(job_is_due).
    type: dict
    default: {}
  timeout:
    description: The number of seconds to wait for the nodes of O(expect) to register.
    type: int
    default: 60
  without_kubernetes:
    description: Whether to go on with Slurm's nodes alone when Kubernetes does not answer.
    type: bool
    default: false
  wait_for_jobs:
    description: >-
      The number of seconds to wait for the jobs on the nodes of O(drain) to end. The task fails if some still run
      then. By default it does not wait.
    type: int
"""

EXAMPLES = r"""
- name: Drain a node
  railyard.gpu.slurm_nodes:
    drain: {gpu07: It has 7 of 8 GPUs}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["drain gpu07: It has 7 of 8 GPUs", "resume gpu02"]
running:
  description: Whether slurmctld runs.
  returned: success
  type: bool
  sample: true
silence:
  description: Why Kubernetes was left out, with O(without_kubernetes). Otherwise empty.
  returned: when slurmctld runs
  type: str
  sample: ""
is_set_up:
  description: Whether slurmctld has ever run on this host.
  returned: when slurmctld does not run
  type: bool
  sample: false
nodes:
  description: The number of nodes that Slurm has.
  returned: when slurmctld runs
  type: int
  sample: 8
nodes_in_service:
  description: The number of nodes that take jobs.
  returned: when slurmctld runs
  type: int
  sample: 7
gpus_in_service:
  description: The number of GPUs on the nodes that take jobs.
  returned: when slurmctld runs
  type: int
  sample: 56
out_of_service:
  description: For each node that takes no jobs, its reason or else its state.
  returned: when slurmctld runs
  type: dict
  sample: {"gpu07": "railyard site: It has 7 of 8 GPUs"}
absent:
  description: The nodes of O(expect) that did not register in time.
  returned: when slurmctld runs
  type: list
  elements: str
  sample: ["gpu03"]
job_failed_before:
  description: Whether the last test job failed, or Slurm's configuration has changed since one passed.
  returned: when slurmctld runs
  type: bool
  sample: false
job_is_due:
  description: >-
    Whether a test job is needed, because of RV(job_failed_before) or because a host has changed since one passed.
  returned: when slurmctld runs
  type: bool
  sample: true
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.errors import Refusal, some_of
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import choice, drains, gate
from ..module_utils.scheduler.interface import NodeState, Scheduler
from ..module_utils.slurm import install, trial_job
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
    "without_kubernetes": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if "Slurm" in choice.each_of_cluster() and not Unit("slurmctld").active:
        if module.params["wait_for_jobs"] is not None and install.has_run():
            cause = "slurmctld is not running, so it cannot say whether jobs run there"
            raise Refusal(f"{cause}. Run `systemctl start slurmctld` on the controller, and then this again.")
        return {"running": False, "is_set_up": install.has_run()}
    scheduler, silence = choice.for_cluster(), ""
    try:
        states = scheduler.nodes()
    except Refusal as error:
        if not (module.params["without_kubernetes"] and len(choice.each_of_cluster()) > 1):
            raise
        scheduler, silence = choice.for_slurm(), str(error)
        states = scheduler.nodes()
    drain(module, scheduler, states, changes)

    expected = [name for name in module.params["expect"] if name in states]

    def absent() -> list[str]:
        states.update(scheduler.nodes())
        return [name for name in expected if not states[name].answers]

    programs.wait_for(lambda: not absent(), 0 if module.check_mode else module.params["timeout"])
    unready = set(module.params["unready"])
    ours = [name for name in expected if drains.is_fenced_by_site(states[name]) and name not in unready]
    if mended := [n for n in ours if states[n].answers and drains.may_lift(states[n].reason, module.params["scope"])]:
        changes.note(f"resume {', '.join(mended)}")
        if not module.check_mode:
            scheduler.release(mended)
            programs.wait_for(lambda: not set(absent()).intersection(mended), module.params["timeout"])
    in_service = [state for state in states.values() if state.takes_jobs]
    return {
        "running": True,
        "silence": silence,
        "nodes": len(states),
        "nodes_in_service": len(in_service),
        "gpus_in_service": sum(state.gpus for state in in_service),
        "out_of_service": {name: state.reason or state.label for name, state in states.items() if not state.takes_jobs},
        "absent": [name for name in expected if not states[name].answers],
        "job_failed_before": trial_job.DUE_MARK.exists(),
        "job_is_due": trial_job.is_due(module.params["change_marks"]),
    }


def drain(module: AnsibleModule, scheduler: Scheduler, states: dict[str, NodeState], changes: Changes) -> None:
    params, store = module.params, Store()
    named = zip(store.names_of(list(params["drain"])), params["drain"].values(), strict=True)
    causes = {name: cause for name, cause in named if name in states}
    reasons = {
        name: drains.reason_of(params["owner"], cause, replacing=states[name].reason)
        for name, cause in causes.items()
        if not drains.is_fenced_by_others(states[name])
    }
    for name in store.names_of(params["hand_over"]):
        if name in states and states[name].reason.startswith(drains.PROVISION):
            reasons[name] = drains.site_reason("it was deployed again", ["all"])
    for name, reason in reasons.items():
        if states[name].reason != reason:
            changes.note(f"drain {name}: {causes.get(name, reason)}")
            if not module.check_mode:
                scheduler.fence([name], reason)
    if params["wait_for_jobs"] is not None and not module.check_mode:
        await_jobs(scheduler, list(causes), params["wait_for_jobs"])


def await_jobs(scheduler: Scheduler, names: list[str], seconds: int) -> None:
    if not gate.await_idle(scheduler, names, seconds):
        raise Refusal(
            f"Jobs still run on {some_of(sorted(names))}, which stays drained. Run this again, or keep the nodes "
            f"with `scontrol update State=RESUME NodeName={','.join(sorted(names))}`, or `kubectl uncordon`."
        )
    states = scheduler.nodes()
    if resumed := [name for name in names if not (states[name].fenced or states[name].down)]:
        raise Refusal(f"Somebody has put {some_of(resumed)} back in service. Run this again to go on all the same.")


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
