from __future__ import annotations

DOCUMENTATION = r"""
module: tir_cluster
short_description: Create, scale or delete an E2E TIR Training Cluster (experimental)
description:
  - TIR knows the cluster as C(railyard-NAME). Take the ids from TIR's console.
  - With O(state=present), O(nodes) and the ids of the image, plan, price, keys and security group are required.
  - Later runs change the number of nodes, the keys and the image. The other options count only at creation.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.tir]
options:
  cluster:
    description: The cluster's name, in lower case.
    type: str
    required: true
  state:
    description: Whether the cluster should exist.
    type: str
    choices: [present, absent]
    default: present
  nodes:
    description: The number of GPU nodes. It can grow later, but not shrink.
    type: int
  image_version_id:
    description: The id of the image version that the nodes run.
    type: int
  sku_id:
    description: The id of the plan, which sets each node's hardware.
    type: int
  sku_item_price_id:
    description: The id of the plan's price in this location.
    type: int
  ssh_key_ids:
    description: The ids of all SSH keys that may log in as root. Other keys are removed from the cluster.
    type: list
    elements: int
  security_group_id:
    description: The id of the security group. It must let your SSH connections in.
    type: int
  lifecycle_script:
    description: The text of a script that each node runs after the cluster starts.
    type: str
  sfs_mount_list:
    description:
      - The shared file systems to mount on the nodes, in the form that TIR takes. They are passed on unchanged.
    type: list
    elements: raw
  pfs_mount_list:
    description:
      - The parallel file systems to mount on the nodes, in the form that TIR takes. They are passed on unchanged.
    type: list
    elements: raw
  dataset_mount_list:
    description: The read-only datasets to mount on the nodes, in the form that TIR takes. They are passed on unchanged.
    type: list
    elements: raw
  allow_restart:
    description: Allow a change of O(image_version_id), which restarts the nodes.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep two nodes
  railyard.gpu.tir_cluster:
    cluster: training
    nodes: 2
    image_version_id: 1
    sku_id: 2
    sku_item_price_id: 3
    ssh_key_ids: [4]
    security_group_id: 5
"""

RETURN = r"""
changes:
  description: One line for each change, with what it adds to the bill.
  returned: always
  type: list
  elements: str
  sample: ["create the cluster railyard-training (billed: 2 nodes of the plan 2)"]
kept:
  description: What was not deleted, and still costs money.
  returned: with O(state=absent)
  type: list
  elements: str
  sample: ["its file systems and datasets"]
notices:
  description: What the operator should know about the result.
  returned: when there is something to say
  type: list
  elements: str
  sample: ["TIR's console shows when the cluster is running."]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers import tir

ARGUMENTS = {
    **tir.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    **{
        name: {"type": "int"}
        for name in ("nodes", "image_version_id", "sku_id", "sku_item_price_id", "security_group_id")
    },
    **{name: {"type": "list", "elements": "raw"} for name in tir.MOUNTS},
    "ssh_key_ids": {"type": "list", "elements": "int", "no_log": False},
    "lifecycle_script": {"type": "str", "no_log": True},
    "allow_restart": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    return tir.ensure_cluster(module.params, changes, module.check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
