from __future__ import annotations

DOCUMENTATION = r"""
module: tir_cluster
short_description: Create, scale or delete an E2E TIR Training Cluster (experimental)
description:
  - TIR knows it as C(railyard-NAME). The ids are those of TIR's console.
  - Later runs change the count of nodes, the keys and the image. The other options count only at creation.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.tir]
options:
  cluster: {description: The cluster's name., type: str, required: true}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  nodes: {description: How many. It can only grow., type: int}
  image_version_id: {description: The image., type: int}
  sku_id: {description: The plan., type: int}
  sku_item_price_id: {description: The plan's price in this location., type: int}
  ssh_key_ids: {description: All its keys., type: list, elements: int}
  security_group_id: {description: Its security group., type: int}
  lifecycle_script: {description: The script's text., type: str}
  sfs_mount_list: {description: Passed on as it is., type: list, elements: raw}
  pfs_mount_list: {description: Passed on as it is., type: list, elements: raw}
  dataset_mount_list: {description: Passed on as it is., type: list, elements: raw}
  allow_restart: {description: Allow a change of image., type: bool, default: false}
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
changes: {description: One line for each change., returned: always, type: list, elements: str}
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
