from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Put a backup back on the first controller
description:
  - It has two steps. O(archive) verifies the backup, and only then puts its records and secrets in place.
  - O(state_directory) loads its accounting and state. The role C(slurm) does that before it starts any daemon.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  archive: {description: The backup's path on the controller., type: path}
  overwrite: {description: "Replace a cluster that is there, after a backup of it.", type: bool, default: false}
  state_directory: {description: Slurm's StateSaveLocation., type: path}
"""

EXAMPLES = r"""
- name: Verify and unpack the backup
  railyard.gpu.restore: {archive: /var/tmp/backup.tar.gz}
"""

RETURN = r"""
time: {description: When the backup was taken., returned: with O(archive), type: str}
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.backup import controller
from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "archive": {"type": "path"},
    "overwrite": {"type": "bool", "default": False},
    "state_directory": {"type": "path"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if bool(params["archive"]) == bool(params["state_directory"]):
        raise Refusal("Give either archive or state_directory.")
    if params["archive"]:
        manifest = controller.stage(Path(params["archive"]), params["overwrite"], module.check_mode)
        changes.note(f"put back the records and secrets of {manifest['cluster']}")
        return {"time": manifest["time"]}
    if not module.check_mode:
        controller.finish(params["state_directory"])
    changes.note("put back the accounting and Slurm's state")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
