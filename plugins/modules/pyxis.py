from __future__ import annotations

DOCUMENTATION = r"""
module: pyxis
short_description: Turn Pyxis on, if this host's Slurm can load it
description:
  - If srun cannot load the plugin, or slurmd does not start with it, the task fails and the plugin is not left on.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.internal]
options:
  version:
    description: The release of Pyxis, such as V(0.24.0).
    type: str
    required: true
  system:
    description: The host's operating system and its release, such as V(debian13). It is part of a build's name.
    type: str
    required: true
  runtime_path:
    description: The directory in which Pyxis keeps the images that jobs import.
    type: str
    required: true
  debs:
    description: The paths of installed package files that hold the plugin. If any is given, no build is used.
    type: list
    elements: str
    default: []
  builds:
    description:
      - The compiled plugins in base64, by the names of their builds. The task fails if this host's is not among them.
      - If unset, a host that has no build yet returns its name in RV(lacks).
    type: dict
"""

EXAMPLES = r"""
- name: Turn Pyxis on
  railyard.gpu.pyxis: {version: 0.24.0, system: debian13, runtime_path: /var/lib/enroot/pyxis}
"""

RETURN = r"""
lacks:
  description: The name of the build that this host needs.
  returned: when the host has no build and O(builds) is unset
  type: str
  sample: pyxis-0.24.0-slurm-24.11-debian13-x86_64
headers:
  description: The package with the header files that this build needs, at the version of the installed Slurm.
  returned: with RV(lacks)
  type: str
  sample: libslurm-dev=24.11.5-4
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [write /etc/railyard/plugstack-pyxis.conf, restart slurmd]
"""

import base64
import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.disk import write_atomically
from ..module_utils.errors import Refusal
from ..module_utils.host.packages import installed
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import pyxis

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
                raise Refusal(f"There is no {name}, because its build failed on another host. Fix that error.")
            write_atomically(plugin, base64.b64decode(params["builds"][name]), 0o644)
    pyxis.turn_on(plugin, params["runtime_path"], changes, module.check_mode)
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
