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

from ..module_utils.disk import write_atomically
from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers import kubeconfig
from ..module_utils.providers.together import client

ARGUMENTS = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "path": {"type": "path", "default": "~/.kube/config"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    import yaml  # The control machine has it, and no node needs it.

    cluster = client.Together(module.params).any_cluster(module.params["cluster"])
    path, name = Path(module.params["path"]).resolve(), cluster["cluster_name"]
    try:
        own = dict((yaml.safe_load(path.read_bytes()) if path.exists() else None) or {})
        merged = kubeconfig.merge(own, yaml.safe_load(base64.b64decode(cluster["kube_config"] or "")) or {}, name)
    except (yaml.YAMLError, ValueError, TypeError, KeyError):
        # The parser's own message would quote a line of the file.
        raise Refusal(
            f"{path}, or the cluster's own kubeconfig, cannot be read. Nothing was written: mend it."
        ) from None
    if merged != own or path.stat().st_mode & 0o777 != 0o600:
        changes.note(f"write the context {name} to {path} (secret, so no diff)")
        if not module.check_mode:
            write_atomically(path, yaml.safe_dump(merged, sort_keys=False).encode())
    return {"context": name}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
