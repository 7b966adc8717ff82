from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_node
short_description: The steps of an upgrade on one compute node
description:
  - V(survey) says what would change, and V(check) also asks apt whether it can be had.
  - V(begin) needs a node without jobs. It notes the present versions, removes the old driver, and installs the
    kernel and packages. The role C(nvidia) then installs the new driver.
  - V(finish) fails unless the node runs what was asked for.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  step: {description: The step., type: str, choices: [survey, check, begin, finish], required: true}
  driver: {description: "Its C(origin), C(branch), C(modules) and C(version).", type: dict}
  kernel: {description: Its release., type: str}
  packages: {description: Each as C(name=version)., type: list, elements: str, default: []}
  rollback: {description: Aim at the versions from before the last upgrade instead., type: bool, default: false}
"""

EXAMPLES = r"""
- name: See what would change
  railyard.gpu.upgrade_node: {step: survey, kernel: 6.8.0-60-generic}
"""

RETURN = r"""
due: {description: What differs., returned: before V(finish), type: list, elements: str}
unfinished: {description: An earlier upgrade stopped here., returned: before V(finish), type: bool}
reboot: {description: The node must reboot now., returned: from V(begin), type: bool}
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
