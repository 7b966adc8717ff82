from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Decide everything that a run will do
description:
  - Reads the controller's records, and combines them with what M(railyard.gpu.discover) registered as
    C(preflight_discovered). Run it once, delegated to the first controller.
  - Fails with every problem at once when one of them concerns the whole cluster. It changes nothing.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  munge_key:
    description: A key to compare with the stored one, in base64. The task takes it from C(munge_key).
    type: str
  strict: {description: Also fail for a problem of one host of this batch., type: bool, default: false}
  second_pass:
    description: Drivers are loaded by now. If nothing was learnt since the first pass, its plan is returned.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan the cluster
  railyard.gpu.plan:
  run_once: true
  delegate_to: "{{ groups.slurm_controller | first }}"
  register: preflight_plan
"""

RETURN = r"""
hosts: {description: The decisions for each host that goes on., returned: success, type: dict}
skipped_hosts: {description: The reason for each host that is left out., returned: success, type: dict}
notices: {description: Warnings., returned: success, type: list, elements: str}
"""

import base64
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import survey
from ..module_utils.module import Changes, run_module
from ..module_utils.store import Store

ARGUMENTS = {
    "munge_key": {"type": "str", "no_log": True},
    "second_pass": {"type": "bool", "default": False},
    "strict": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    """The controller's half: the action plugin of the same name plans with what this returns."""
    store = Store()
    stored, declared = store.munge_key(), module.params["munge_key"]
    return {
        "cluster": store.cluster(),
        "nodes": store.nodes(),
        "has_munge_key": stored is not None,
        "munge_key_differs": bool(stored and declared and stored != base64.b64decode(declared)),
        "restoring": store.restoring.exists(),
        "status": survey.read_status(),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
