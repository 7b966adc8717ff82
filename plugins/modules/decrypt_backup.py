from __future__ import annotations

DOCUMENTATION = r"""
module: decrypt_backup
short_description: Decrypt a backup that is encrypted with age
version_added: 0.2.0
description:
  - Runs on the control machine, so that the private key never leaves it. A backup that is not encrypted stays as it is.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.internal]
attributes:
  check_mode:
    description: Can run in check mode.
    details: It writes the decrypted copy in check mode too, because a dry run verifies the backup.
    support: partial
  diff_mode:
    description: Shows the text before and after a change.
    support: none
options:
  archive:
    description: The path of the backup on the control machine.
    type: path
    required: true
  identity:
    description: The path of a private key that can decrypt the backup. Only an encrypted backup needs it.
    type: path
  directory:
    description: The directory in which the decrypted copy is written. Other users must not be able to read it.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Decrypt the backup
  railyard.gpu.decrypt_backup: {archive: lab.tar.gz.age, identity: ~/backup.key, directory: ~/private}
  delegate_to: localhost
"""

RETURN = r"""
path:
  description: The path of the decrypted copy, or of O(archive) if that is not encrypted.
  returned: success
  type: str
  sample: /home/operator/private/backup.tar.gz
changes:
  description: Always empty, because the module reports no change.
  returned: always
  type: list
  elements: str
  sample: []
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.backup import encryption
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "archive": {"type": "path", "required": True},
    "identity": {"type": "path"},
    "directory": {"type": "path", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, source = module.params, Path(module.params["archive"])
    if not encryption.is_encrypted(source):
        return {"path": str(source)}
    target = Path(params["directory"], "backup.tar.gz")
    encryption.decrypt(source, Path(params["identity"]) if params["identity"] else None, target)
    return {"path": str(target)}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
