from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_node
short_description: The steps of an upgrade on one compute node
description:
  - V(survey) says what would change, and V(check) also asks apt whether it can be had.
  - >-
    V(begin) needs a node without jobs. It notes the present versions, removes the old driver, and installs the kernel
    and packages. The role C(nvidia) then installs the new driver.
  - V(finish) fails unless the node runs what was asked for.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  step:
    description: The step of the upgrade to take. In check mode every step acts as V(survey).
    type: str
    choices: [survey, check, begin, finish]
    required: true
  driver:
    description: >-
      The driver to move to, with the keys C(origin), C(branch), C(modules) and C(version). By default it stays.
    type: dict
  kernel:
    description: The kernel to move to, as C(uname -r) prints it. By default it stays.
    type: str
  packages:
    description: Other packages to move, each as C(name=version).
    type: list
    elements: str
    default: []
  rollback:
    description: Move to the versions from before the last upgrade, instead of those that the other options give.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: See what would change
  railyard.gpu.upgrade_node: {step: survey, kernel: 6.8.0-60-generic}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["move to driver 595"]
due:
  description: The versions that the node has yet to move to.
  returned: from V(survey), V(check) and V(begin)
  type: list
  elements: str
  sample: ["driver 595", "kernel 6.8.0-60-generic"]
unfinished:
  description: Whether an earlier upgrade stopped on this node.
  returned: from V(survey), V(check) and V(begin)
  type: bool
  sample: false
reboot:
  description: Whether the node must reboot now.
  returned: from V(begin)
  type: bool
  sample: true
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.upgrade import node, targets

ARGUMENTS = {
    "step": {"type": "str", "choices": ["survey", "check", "begin", "finish"], "required": True},
    "driver": {"type": "dict"},
    "kernel": {"type": "str"},
    "packages": {"type": "list", "elements": "str", "default": []},
    "rollback": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    step = "survey" if module.check_mode else params["step"]
    if step == "finish":
        node.finish()
        return {}
    wish = targets.Versions(driver=params["driver"], kernel=params["kernel"], packages=params["packages"])
    change, last = node.to_change(wish, params["rollback"]), node.progress()
    result = {"due": targets.described(change), "unfinished": bool(last and not last["finished"])}
    if step == "check":
        node.check_offered(change)
    if step == "begin":
        for line in targets.described(change):
            changes.note(f"move to {line}")
        result["reboot"] = node.begin(change, params["rollback"])
    return result


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
