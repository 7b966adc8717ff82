from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Put a backup back on the first controller
description:
  - It has two steps. O(archive) verifies the backup, and only then puts its records and secrets in place.
  - O(state_directory) loads its accounting and state. The role C(slurm) does that before it starts any daemon.
  - On a controller of the same cluster that has jobs or is damaged, it only fills in what is lost.
  - What it replaces is kept in C(/var/lib/railyard-replaced).
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  archive: {description: The backup's path on the controller. It must not be encrypted., type: path}
  overwrite: {description: Allow a controller that has a cluster., type: bool, default: false}
  queue:
    description: Whether the controller keeps its queue or goes back to the backup's. V(auto) never costs a job.
    type: str
    choices: [auto, keep, backup]
    default: auto
  history:
    description: Whether the controller keeps its accounting database. With V(auto), it goes back when the queue does.
    type: str
    choices: [auto, keep, backup]
    default: auto
  keys_in_use:
    description: For some other hosts, the cluster's id and the munge key in base64, with white space between them.
    type: list
    elements: str
    default: []
  inventory:
    description: Each host of the inventory with the address that Ansible connects to.
    type: dict
    default: {}
  state_directory: {description: Slurm's StateSaveLocation., type: path}
"""

EXAMPLES = r"""
- name: Verify and unpack the backup
  railyard.gpu.restore: {archive: /var/tmp/backup.tar.gz}
"""

RETURN = r"""
time: {description: When the backup was taken., returned: with O(archive), type: str}
lines: {description: "What was kept, replaced and set aside.", returned: success, type: list, elements: str}
unrecorded:
  description: The hosts of O(inventory) that Slurm has, and of which no true record is left.
  returned: with O(archive)
  type: list
  elements: str
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.backup import finishing, restoring
from ..module_utils.backup.decision import AUTO, CHOICES, Wishes
from ..module_utils.backup.places import Places
from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "archive": {"type": "path"},
    "overwrite": {"type": "bool", "default": False},
    "queue": {"type": "str", "choices": list(CHOICES), "default": AUTO},
    "history": {"type": "str", "choices": list(CHOICES), "default": AUTO},
    "keys_in_use": {"type": "list", "elements": "str", "default": [], "no_log": True},
    "inventory": {"type": "dict", "default": {}},
    "state_directory": {"type": "path"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if bool(params["archive"]) == bool(params["state_directory"]):
        raise Refusal("Give either archive or state_directory.")
    if params["state_directory"]:
        lines = [] if module.check_mode else finishing.finish(Places(), params["state_directory"])
        changes.note("finish the restore")
        return {"lines": lines}
    wishes = Wishes(params["overwrite"], params["queue"], params["history"])
    staged = restoring.stage(Places(), Path(params["archive"]), wishes, params["keys_in_use"], module.check_mode)
    changes.note(f"put back the records and secrets of {staged.cluster_name}")
    addresses = set(staged.unrecorded.values())
    unrecorded = [
        host
        for host, address in params["inventory"].items()
        if host.partition(".")[0].lower() in staged.unrecorded or {host, address} & addresses
    ]
    return {"time": staged.time, "lines": staged.lines, "unrecorded": unrecorded}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
