from __future__ import annotations

DOCUMENTATION = r"""
module: builds
short_description: Keep on the controller what was compiled once for the cluster
description:
  - Runs on the first controller.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  save: {description: "New builds by name, in base64.", type: dict, default: {}}
  names: {description: The builds to return., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Fetch a build
  railyard.gpu.builds: {names: [pyxis-0.24.0-slurm-24.11-debian13-x86_64]}
"""

RETURN = r"""
builds: {description: "Those of O(names) that exist, in base64.", returned: success, type: dict}
"""

import base64
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.store import Store

ARGUMENTS = {"save": {"type": "dict", "default": {}}, "names": {"type": "list", "elements": "str", "default": []}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    store = Store()
    for name, data in module.params["save"].items():
        if store.build(name) != base64.b64decode(data):
            changes.note(f"keep {name}")
            if not module.check_mode:
                store.save_build(name, base64.b64decode(data))
    kept = {name: store.build(name) for name in module.params["names"]}
    return {"builds": {name: base64.b64encode(data).decode() for name, data in kept.items() if data}}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
