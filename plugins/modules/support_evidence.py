from __future__ import annotations

DOCUMENTATION = r"""
module: support_evidence
short_description: Collect what a node, or the controller, knows of that node's hardware and faults
description:
  - It changes nothing. What looks like a secret is taken out before anything leaves the host.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.read_only, railyard.gpu.internal]
options:
  about:
    description: On the first controller, the inventory name of the node. If unset, the host reports on itself.
    type: str
  bug_report:
    description: Also run C(nvidia-bug-report.sh), unless the node has a job.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Ask the node
  railyard.gpu.support_evidence:
  register: of_node
"""

RETURN = r"""
evidence:
  description: What was found, packed for M(railyard.gpu.support_archive).
  returned: success
  type: str
  sample: eJyrrgUAAXUA+Q==
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.explain import evidence
from ..module_utils.module import Changes, run_module
from ..module_utils.store import Store

ARGUMENTS = {"about": {"type": "str"}, "bug_report": {"type": "bool", "default": False}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if host := module.params["about"]:
        return {"evidence": evidence.pack(evidence.on_the_controller(Store().names_of([host])[0]))}
    return {"evidence": evidence.pack(evidence.of_this_node(module.params["bug_report"]))}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
