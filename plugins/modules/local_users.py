from __future__ import annotations

DOCUMENTATION = r"""
module: local_users
short_description: Manage local users, groups and SSH keys in one task
description:
  - Creates, changes and locks accounts with the system's own programs. It removes no user, group or home directory.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.internal]
options:
  users:
    description: The users. Each has C(name), C(uid), C(gid), C(shell), C(ssh_keys) and C(locked).
    type: list
    elements: dict
    required: true
  groups:
    description: The extra groups. Each has C(name), C(gid) and C(members), which is a list of user names.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Create the users and install their keys
  railyard.gpu.local_users:
    users: "{{ preflight_plan.users }}"
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [groupadd --gid 20001 vision, gpasswd --add researcher vision]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.host.accounts import Databases, account_commands
from ..module_utils.host.authorized_keys import ensure_keys
from ..module_utils.host.homes import ensure_home
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "users": {"type": "list", "elements": "dict", "required": True},
    "groups": {"type": "list", "elements": "dict", "default": []},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    now = Databases.read()
    for command in account_commands(module.params["users"], module.params["groups"], now):
        changes.note(" ".join(command))
        if not module.check_mode:
            programs.output_of(command)
    for user in module.params["users"]:
        if module.check_mode and user["name"] not in now.passwd:
            continue
        try:
            if user["ssh_keys"] or user["name"] not in now.passwd:
                ensure_home(user["name"], changes, module.check_mode)
            ensure_keys(user["name"], user["ssh_keys"], changes, module.check_mode)
        except (OSError, RuntimeError) as error:
            # One user's full or rearranged home must not stop the run on every host.
            module.warn(f"The keys of {user['name']} were not updated: {error}")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
