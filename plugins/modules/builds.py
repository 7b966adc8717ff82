from __future__ import annotations

DOCUMENTATION = r"""
module: builds
short_description: Store compiled plugins on the controller, and fetch them
description:
  - Runs on the first controller. A plugin such as Pyxis is compiled on one host, and the others get it from here.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  save:
    description: The builds to store. Each key is the name of a build, and its value is the file in base64.
    type: dict
    default: {}
  names:
    description: The names of the stored builds to return.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Fetch a build
  railyard.gpu.builds: {names: [pyxis-0.24.0-slurm-24.11-debian13-x86_64]}
"""

RETURN = r"""
builds:
  description: Each build of O(names) that is stored, with its file in base64.
  returned: success
  type: dict
  sample: {pyxis-0.24.0-slurm-24.11-debian13-x86_64: f0VMRgIBAQ...}
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [store the build pyxis-0.24.0-slurm-24.11-debian13-x86_64]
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
            changes.note(f"store the build {name}")
            if not module.check_mode:
                store.save_build(name, base64.b64decode(data))
    kept = {name: store.build(name) for name in module.params["names"]}
    return {"builds": {name: base64.b64encode(data).decode() for name, data in kept.items() if data}}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
