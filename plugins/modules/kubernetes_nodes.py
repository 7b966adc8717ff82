from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_nodes
short_description: Label Kubernetes's nodes, and delete those that have left
version_added: 0.2.0
description:
  - Runs on the first controller. It removes only labels that it has set itself.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  labels:
    description: The labels of each node, by name. A node that has not joined is passed over.
    type: dict
    default: {}
  departed:
    description: Hosts that are no longer members. Their nodes are deleted if this module has labelled them.
    type: list
    elements: str
    default: []
  removed:
    description: Nodes to delete in any case.
    type: list
    elements: str
    default: []
  token_id:
    description: The public part of a token for joining, which is deleted.
    type: str
"""

EXAMPLES = r"""
- name: Label a node
  railyard.gpu.kubernetes_nodes:
    labels: {gpu01: {team: vision}}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["label gpu01"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubernetes import control, places
from ..module_utils.kubernetes.api import Object
from ..module_utils.module import Changes, run_module

NAMES = {"type": "list", "elements": "str", "default": []}
ARGUMENTS = {
    "labels": {"type": "dict", "default": {}},
    "departed": NAMES,
    "removed": NAMES,
    "token_id": {"type": "str", "no_log": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if not places.ACCESS.exists():
        return {}
    params, api = module.params, control.connect()
    if params["token_id"] and not module.check_mode:
        control.delete_token(api, params["token_id"])
    for node in api.items(control.NODES):
        name = node["metadata"]["name"]
        if name in params["removed"] or (name in params["departed"] and is_ours(node)):
            changes.note(f"delete the node {name}")
            if not module.check_mode:
                api.delete(f"{control.NODES}/{name}")
        elif name in params["labels"] and (patch := control.label_patch(node, params["labels"][name])):
            changes.note(f"label {name}")
            if not module.check_mode:
                api.patch(f"{control.NODES}/{name}", patch, "railyard-labels")
    return {}


def is_ours(node: Object) -> bool:
    """Somebody may have joined a host of the inventory by hand."""
    return control.OWN_LABELS in node["metadata"].get("annotations", {})


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
