from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_rollout
short_description: Order an upgrade's nodes, and keep jobs off them
description:
  - Runs on the first controller. It never replaces or lifts a drain that is somebody else's.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  owner:
    description: The playbook that the drains belong to.
    type: str
    choices: [upgrade, maintenance]
    default: upgrade
    version_added: 0.2.0
  surveys:
    description: >-
      For each host, what the upgrade would change there. When this is given, the module changes nothing and returns
      the order of the hosts.
    type: dict
  empty:
    description: Nodes to drain now. The module waits for their jobs to end.
    type: list
    elements: str
    default: []
  hold:
    description: Nodes to drain until their turn comes, so that no job spans old and new nodes.
    type: list
    elements: str
    default: []
  release:
    description: Upgraded nodes to put back in service once they have registered.
    type: list
    elements: str
    default: []
  timeout:
    description: The number of seconds to wait for the jobs on the nodes of O(empty).
    type: int
    default: 86400
"""

EXAMPLES = r"""
- name: Empty the canary
  railyard.gpu.upgrade_rollout: {empty: [gpu01]}
"""

RETURN = r"""
left_out:
  description: For the owner V(maintenance), the hosts in O(empty) that must not be rebooted, with the reasons.
  returned: without O(surveys)
  type: dict
  sample: {"gpu07": "railyard health: port mlx5_0 is down"}
  version_added: 0.2.0
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["drain gpu01"]
hosts:
  description: The hosts to change, in order.
  returned: when O(surveys) is given
  type: list
  elements: str
  sample: ["gpu02", "gpu01"]
old_nodes:
  description: The hosts whose driver, kernel or packages will change version.
  returned: when O(surveys) is given
  type: list
  elements: str
  sample: ["gpu01", "gpu02"]
lines:
  description: The plan in words.
  returned: when O(surveys) is given
  type: list
  elements: str
  sample: ["To change: gpu01, gpu02: driver 595"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.errors import Refusal, some_of
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import choice, drains, gate
from ..module_utils.store import Store
from ..module_utils.upgrade import rollout

NAMES = {"type": "list", "elements": "str", "default": []}
ARGUMENTS = {
    "surveys": {"type": "dict"},
    "empty": NAMES,
    "hold": NAMES,
    "release": NAMES,
    "timeout": {"type": "int", "default": 86400},
    "owner": {"type": "str", "choices": ["upgrade", "maintenance"], "default": "upgrade"},
}
REGISTER_SECONDS = 180


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, scheduler, store = module.params, choice.for_cluster(), Store()
    states = scheduler.nodes()
    if params["surveys"] is not None:
        names = zip(params["surveys"].items(), store.names_of(list(params["surveys"])), strict=True)
        return rollout.order(
            {host: survey | {"name": name} for (host, survey), name in names}, states, scheduler.busy_nodes()
        )
    empty, hold, release = (
        [name for name in store.names_of(params[key]) if name in states] for key in ("empty", "hold", "release")
    )
    own, changing, left_out = drains.UPGRADE, rollout.CHANGING, {}
    if params["owner"] == "maintenance":
        own, changing = drains.MAINTENANCE, rollout.REBOOTING
        hosts = dict(zip(params["empty"], store.names_of(params["empty"]), strict=True))
        left_out = {host: why for host, name in hosts.items() if (why := rollout.why_no_reboot(states.get(name)))}
        empty = [name for host, name in hosts.items() if host not in left_out]
    if module.check_mode:
        return {"left_out": left_out}

    def unregistered() -> list[str]:
        now = scheduler.nodes()
        return [name for name in release if not now[name].answers]

    if not programs.wait_for(lambda: not unregistered(), REGISTER_SECONDS, pause=2):
        raise Refusal(f"{some_of(unregistered())} did not come back. See `journalctl -u slurmd -u kubelet` there.")
    for nodes, reason in ((empty, changing), (hold, rollout.WAITING)):
        if fresh := [name for name in nodes if rollout.may_drain(states[name]) and states[name].reason != reason]:
            changes.note(f"drain {some_of(fresh)}")
            scheduler.fence(fresh, reason)
    if ours := [name for name in release if states[name].reason.startswith(own)]:
        changes.note(f"resume {some_of(ours)}")
        scheduler.release(ours)
    if empty and not gate.await_idle(scheduler, empty, params["timeout"]):
        raise Refusal(f"Jobs still run on {some_of(empty)}, which stays drained. Run the playbook again.")
    return {"left_out": left_out}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
