from __future__ import annotations

DOCUMENTATION = r"""
module: together_kubeconfig
short_description: Merge a Together cluster's credentials into a kubeconfig
description:
  - The new context, cluster and user get Together's name for the cluster. Other entries and the current context stay.
  - The file gets mode 0600, and its content is never shown. Comments in it are lost.
requirements: [PyYAML]
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster:
    description: The cluster's name in Railyard, or Together's own name for it.
    type: str
    required: true
  path:
    description: The kubeconfig file to update or create.
    type: path
    default: ~/.kube/config
"""

EXAMPLES = r"""
- name: Fetch the kubeconfig
  railyard.gpu.together_kubeconfig: {cluster: training}
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: ["write the context railyard-training to /home/admin/.kube/config (secret, so no diff)"]
context:
  description: The name to give C(kubectl --context).
  returned: success
  type: str
  sample: railyard-training
"""

import base64
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers import kubeconfig
from ..module_utils.providers.together import client

ARGUMENTS = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "path": {"type": "path", "default": "~/.kube/config"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    cluster = client.Together(module.params).any_cluster(module.params["cluster"])
    theirs, name = base64.b64decode(cluster["kube_config"] or ""), cluster["cluster_name"]
    kubeconfig.merge_into(Path(module.params["path"]), theirs, name, changes, module.check_mode)
    return {"context": name}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
