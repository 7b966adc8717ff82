from __future__ import annotations

DOCUMENTATION = r"""
module: patch_state
short_description: List the security updates that a hold keeps back, and a kernel that waits for a reboot
version_added: 0.2.0
description:
  - Reads the package lists that apt already has. It changes nothing, and needs no root.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.read_only]
"""

EXAMPLES = r"""
- name: Ask which patches wait
  railyard.gpu.patch_state:
  register: patches
"""

RETURN = r"""
state:
  description: The updates that wait, the kernel that waits or null, and whether apt's lists are under a week old.
  returned: success
  type: dict
  sample: {held_back: [], waiting_kernel: null, has_fresh_lists: true}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import patch_state
from ..module_utils.module import Changes, run_module

ARGUMENTS: dict[str, Any] = {}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    return {"state": patch_state.read()}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
