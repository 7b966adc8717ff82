from __future__ import annotations

DOCUMENTATION = r"""
module: decrypt_backup
short_description: Open a backup that is encrypted with age
description:
  - Runs on the control machine, so that the private key never leaves it. A backup that is not encrypted stays as it is.
  - It also decrypts in check mode, which needs the result to verify the backup.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  archive: {description: The backup., type: path, required: true}
  identity: {description: The file of a private key that opens it., type: path}
  directory: {description: A private directory for the decrypted copy., type: path, required: true}
"""

EXAMPLES = r"""
- name: Decrypt the backup
  railyard.gpu.decrypt_backup: {archive: lab.tar.gz.age, identity: ~/backup.key, directory: ~/private}
  delegate_to: localhost
"""

RETURN = r"""
path: {description: "The decrypted copy, or the backup itself.", returned: success, type: str}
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
