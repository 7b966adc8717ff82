from __future__ import annotations

DOCUMENTATION = r"""
module: backup
short_description: Pack the controller's state, accounting, records and secrets into an archive
description:
  - Runs on the first controller, while Slurm runs. The archive has mode 0600 and belongs to its directory's owner.
  - It refuses a controller whose records or secrets are damaged, in check mode too.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  directory:
    description: The directory on the controller in which the archive is written.
    type: path
    default: /var/backups/railyard
  recipients:
    description:
      - The age or SSH public keys for which the archive is encrypted. The controller needs the program C(age).
      - If the list is empty, the archive is not encrypted.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Back the cluster up
  railyard.gpu.backup:
"""

RETURN = r"""
path:
  description: The path of the archive on the controller.
  returned: unless in check mode
  type: str
  sample: /var/backups/railyard/training-2026-03-01T030000Z.tar.gz
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [write a backup]
"""

import os
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.backup import controller, encryption
from ..module_utils.backup.places import Places
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "directory": {"type": "path", "default": "/var/backups/railyard"},
    # Public, but a private key that is given by mistake must not reach the journal.
    "recipients": {"type": "list", "elements": "str", "default": [], "no_log": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    places, recipients = Places(), encryption.recipients_in(module.params["recipients"])
    controller.check(places)
    changes.note("write a backup")
    if module.check_mode:
        return {}
    directory = Path(module.params["directory"])
    path = controller.take(places, directory, recipients)
    os.chown(path, directory.stat().st_uid, directory.stat().st_gid)
    return {"path": str(path)}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
