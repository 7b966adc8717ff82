from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_rollout
short_description: Order an upgrade's nodes, and keep jobs off them
description:
  - Runs on the first controller. It never replaces or lifts a drain that is somebody else's.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  surveys: {description: What each host needs. With this it only returns their order., type: dict}
  empty: {description: Nodes to drain. It waits for their jobs., type: list, elements: str, default: []}
  hold: {description: Nodes to drain until their turn., type: list, elements: str, default: []}
  release: {description: Nodes to put back in service., type: list, elements: str, default: []}
  timeout: {description: Seconds to wait for jobs., type: int, default: 86400}
"""

EXAMPLES = r"""
- name: Empty the canary
  railyard.gpu.upgrade_rollout: {empty: [gpu01]}
"""

RETURN = r"""
hosts: {description: "Those to change, in order.", returned: with O(surveys), type: list, elements: str}
old_nodes: {description: Those whose versions move., returned: with O(surveys), type: list, elements: str}
lines: {description: The plan in words., returned: with O(surveys), type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.errors import Refusal, some_of
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import commands
from ..module_utils.store import Store
from ..module_utils.upgrade import rollout

NAMES = {"type": "list", "elements": "str", "default": []}
ARGUMENTS = {
    "surveys": {"type": "dict"},
    "empty": NAMES,
    "hold": NAMES,
    "release": NAMES,
    "timeout": {"type": "int", "default": 86400},
}
REGISTER_SECONDS = 180


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, states, store = module.params, commands.node_states(), Store()
    if params["surveys"] is not None:
        names = zip(params["surveys"].items(), store.names_of(list(params["surveys"])), strict=True)
        return rollout.order(
            {host: survey | {"name": name} for (host, survey), name in names}, states, commands.busy_nodes()
        )
    empty, hold, release = (
        [name for name in store.names_of(params[key]) if name in states] for key in ("empty", "hold", "release")
    )
    if module.check_mode:
        return {}

    def silent() -> list[str]:
        now = commands.node_states()
        return [name for name in release if not now[name].answers]

    if not programs.wait_for(lambda: not silent(), REGISTER_SECONDS, pause=2):
        raise Refusal(f"{some_of(silent())} did not come back to Slurm. See `journalctl -u slurmd` there.")
    for nodes, reason in ((empty, rollout.CHANGING), (hold, rollout.WAITING)):
        if fresh := [name for name in nodes if rollout.may_drain(states[name]) and states[name].reason != reason]:
            changes.note(f"drain {some_of(fresh)}")
            commands.drain_with(fresh, reason)
    if ours := [name for name in release if states[name].reason.startswith(commands.UPGRADE_REASON)]:
        changes.note(f"resume {some_of(ours)}")
        commands.resume(ours)
    if empty and not programs.wait_for(lambda: commands.busy_nodes().isdisjoint(empty), params["timeout"], pause=2):
        raise Refusal(f"Jobs still run on {some_of(empty)}, which stays drained. Run the upgrade again.")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
