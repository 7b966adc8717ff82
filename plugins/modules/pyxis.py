from __future__ import annotations

DOCUMENTATION = r"""
module: pyxis
short_description: Turn Pyxis on, if this host's Slurm can load it
description:
  - A plugin that srun cannot load, or with which slurmd does not start, fails the task and is not left on.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  version: {description: Pyxis's release., type: str, required: true}
  system: {description: "The host's system, such as debian13.", type: str, required: true}
  runtime_path: {description: Where Pyxis keeps imports., type: str, required: true}
  debs: {description: Installed package files to take the plugin from., type: list, elements: str, default: []}
  builds: {description: "Plugins by the name of their build, in base64. This host must find its own there.", type: dict}
"""

EXAMPLES = r"""
- name: Turn Pyxis on
  railyard.gpu.pyxis: {version: 0.24.0, system: debian13, runtime_path: /var/lib/enroot/pyxis}
"""

RETURN = r"""
lacks: {description: The name of the build that this host needs., returned: when it has none, type: str}
headers: {description: The package that a build needs., returned: with C(lacks), type: str}
"""

import base64
import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.host.packages import installed
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import pyxis
from ..module_utils.store import write_atomically

ARGUMENTS = {
    "version": {"type": "str", "required": True},
    "system": {"type": "str", "required": True},
    "runtime_path": {"type": "str", "required": True},
    "debs": {"type": "list", "elements": "str", "default": []},
    "builds": {"type": "dict"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if module.check_mode and not (installed(pyxis.CLIENTS) and all(map(os.path.exists, params["debs"]))):
        changes.note("turn Pyxis on")
        return {}
    if params["debs"]:
        plugin = pyxis.packaged_plugin(params["debs"])
    else:
        name = pyxis.build_name(params["version"], params["system"])
        plugin = pyxis.BUILDS / name / pyxis.PLUGIN
        if not plugin.exists():
            pyxis.turn_off_if_broken(changes, module.check_mode)
            if module.check_mode:
                changes.note(f"install {name}")
                return {}
            if params["builds"] is None:
                return {"lacks": name, "headers": pyxis.header_package()}
            if name not in params["builds"]:
                raise Refusal(f"There is no {name}, because its build failed on another host. Mend that error.")
            write_atomically(plugin, base64.b64decode(params["builds"][name]), 0o644)
    # With this scope, Pyxis removes a job's named containers when that job ends.
    pyxis.turn_on(plugin, f"runtime_path={params['runtime_path']} container_scope=job", changes, module.check_mode)
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
