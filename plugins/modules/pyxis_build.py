from __future__ import annotations

DOCUMENTATION = r"""
module: pyxis_build
short_description: Compile Pyxis for this host's Slurm
description:
  - It returns the plugin only if srun can load it, and installs nothing.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.not_run, railyard.gpu.internal]
options:
  archive:
    description: The path of the archive with Pyxis's source on this host.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Build Pyxis
  railyard.gpu.pyxis_build: {archive: /var/cache/railyard/pyxis-0.24.0.tar.gz}
"""

RETURN = r"""
plugin:
  description: The compiled plugin in base64.
  returned: unless in check mode
  type: str
  sample: f0VMRgIBAQ...
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [build Pyxis]
"""

import base64
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import pyxis

ARGUMENTS = {"archive": {"type": "path", "required": True}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    changes.note("build Pyxis")
    return {} if module.check_mode else {"plugin": base64.b64encode(pyxis.build(module.params["archive"])).decode()}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
