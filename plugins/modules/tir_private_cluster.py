from __future__ import annotations

DOCUMENTATION = r"""
module: tir_private_cluster
short_description: Reserve or give up an E2E TIR private cluster (experimental)
description:
  - A private cluster is a pool of reserved nodes. TIR knows it as C(railyard-NAME). This module does not resize one.
  - Choose the plan with O(sku_id) and O(sku_item_price_id). O(sku_name) needs a route that TIR replaced in May 2026,
    which may no longer answer.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.tir]
options:
  name:
    description: The pool's name, in lower case.
    type: str
    required: true
  state:
    description: Whether the pool should exist.
    type: str
    choices: [present, absent]
    default: present
  nodes:
    description: The number of nodes. It is required with O(state=present).
    type: int
  sku_id:
    description: The id of the plan, which sets each node's hardware.
    type: int
    version_added: 0.2.0
  sku_item_price_id:
    description: The id of the plan's price in this location, which also sets the term.
    type: int
    version_added: 0.2.0
  sku_name:
    description: The plan's name, in place of O(sku_id) and O(sku_item_price_id). It needs O(team_id).
    type: str
  team_id:
    description: The team's id, for use with O(sku_name). By default it is E(E2E_TIR_TEAM_ID).
    type: str
  committed_days:
    description: With O(sku_name), the term in days. With 0 the pool is billed by the hour.
    type: int
    default: 0
  committed_instance_policy:
    description: With O(sku_name), what happens after the term, in TIR's word for it.
    type: str
    default: ""
  currency:
    description: With O(sku_name), the currency of the bill.
    type: str
    default: INR
"""

EXAMPLES = r"""
- name: Reserve two nodes
  railyard.gpu.tir_private_cluster: {name: pool, nodes: 2, sku_id: 2, sku_item_price_id: 3}
"""

RETURN = r"""
changes:
  description: One line for each change, with what it adds to the bill.
  returned: always
  type: list
  elements: str
  sample: ["delete the private cluster railyard-pool"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers import http, tir, tir_pools

ARGUMENTS = {
    **tir.ARGUMENTS,
    "name": {"type": "str", "required": True},
    "team_id": http.from_environment("E2E_TIR_TEAM_ID"),
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "nodes": {"type": "int"},
    "sku_id": {"type": "int"},
    "sku_item_price_id": {"type": "int"},
    "sku_name": {"type": "str"},
    "committed_days": {"type": "int", "default": 0},
    "committed_instance_policy": {"type": "str", "default": ""},
    "currency": {"type": "str", "default": "INR"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    tir_pools.ensure_pool(module.params, changes, module.check_mode)
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
