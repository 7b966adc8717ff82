from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Put a backup back on the first controller
description:
  - A restore calls it twice. With O(archive), it verifies the backup, and then puts its records and secrets in place.
  - With O(state_directory), it loads the accounting and Slurm's state. The role C(slurm) does that before it starts
    any daemon.
  - On a controller of the same cluster that has jobs or is damaged, it only fills in what is lost.
  - What it replaces is kept in C(/var/lib/railyard-replaced).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  kubernetes_is_lost:
    description: >-
      Whether no control-plane host has etcd's data. The backup must then have a snapshot, and a sound controller is
      left alone unless O(overwrite) is set.
    type: bool
    default: false
    version_added: 0.2.0
  archive:
    description:
      - The path of the backup on the controller. It must not be encrypted.
      - Give either this or O(state_directory).
    type: path
  overwrite:
    description: Whether to go on when the controller already has a cluster.
    type: bool
    default: false
  queue:
    description:
      - Whether the controller keeps its job queue (V(keep)) or goes back to the backup's (V(backup)).
      - With V(auto), it goes back only if that loses no job.
    type: str
    choices: [auto, keep, backup]
    default: auto
    version_added: 0.2.0
  history:
    description:
      - Whether the controller keeps its accounting database (V(keep)) or goes back to the backup's (V(backup)).
      - With V(auto), it goes back when the job queue does.
    type: str
    choices: [auto, keep, backup]
    default: auto
    version_added: 0.2.0
  keys_in_use:
    description:
      - The munge keys that some other hosts use now, so that the restore does not cut the controller off from them.
      - Each entry is a host's cluster id and its key in base64, with white space between them.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  inventory:
    description: The name of each host of the inventory, with the address that Ansible connects to.
    type: dict
    default: {}
    version_added: 0.2.0
  state_directory:
    description:
      - The directory that is Slurm's C(StateSaveLocation), into which the backup's state is loaded.
      - Give either this or O(archive).
    type: path
"""

EXAMPLES = r"""
- name: Verify and unpack the backup
  railyard.gpu.restore: {archive: /var/tmp/backup.tar.gz}
"""

RETURN = r"""
time:
  description: When the backup was taken, in UTC.
  returned: with O(archive)
  type: str
  sample: 2026-03-01T030000Z
lines:
  description: Sentences for the operator, which say what was kept, replaced and set aside.
  returned: success
  type: list
  elements: str
  sample: ["The cluster keeps the munge key that it uses now, not the backup's."]
unrecorded:
  description: The hosts of O(inventory) that Slurm knows but that have no current record, and must be discovered again.
  returned: with O(archive)
  type: list
  elements: str
  sample: [gpu03]
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [put back the records and secrets of training]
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
    "kubernetes_is_lost": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if bool(params["archive"]) == bool(params["state_directory"]):
        raise Refusal("Give either archive or state_directory.")
    if params["state_directory"]:
        lines = [] if module.check_mode else finishing.finish(Places(), params["state_directory"])
        changes.note("finish the restore")
        return {"lines": lines}
    wishes = Wishes(params["overwrite"], params["queue"], params["history"], params["kubernetes_is_lost"])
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
