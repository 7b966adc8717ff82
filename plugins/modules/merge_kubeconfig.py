from __future__ import annotations

DOCUMENTATION = r"""
module: merge_kubeconfig
short_description: Add a context to the operator's kubeconfig
version_added: 0.2.0
description:
  - Runs on the control machine. Other contexts stay, and so does the choice of the current one.
  - The file gets the mode 0600. One that cannot be read is left as it is, and the task fails.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  content:
    description: The kubeconfig whose current context is added.
    type: str
    required: true
  context:
    description: The name that the context, its cluster and its user get.
    type: str
    required: true
  path:
    description: The operator's kubeconfig.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Add the cluster
  railyard.gpu.merge_kubeconfig: {content: "{{ issued }}", context: railyard-lab, path: ~/.kube/config}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["write the context railyard-lab to /home/ops/.kube/config (secret, so no diff)"]
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers import kubeconfig

ARGUMENTS = {
    "content": {"type": "str", "required": True, "no_log": True},
    "context": {"type": "str", "required": True},
    "path": {"type": "path", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    kubeconfig.merge_into(
        Path(params["path"]), params["content"].encode(), params["context"], changes, module.check_mode
    )
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
