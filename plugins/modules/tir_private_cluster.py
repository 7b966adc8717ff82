from __future__ import annotations

DOCUMENTATION = r"""
module: tir_private_cluster
short_description: Reserve or give up an E2E TIR private cluster (experimental)
description:
  - That is a pool of reserved nodes. TIR knows it as C(railyard-NAME), and cannot change it.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.tir]
options:
  name: {description: The pool's name., type: str, required: true}
  team_id: {description: Else E(E2E_TIR_TEAM_ID)., type: str, required: true}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  nodes: {description: How many., type: int}
  sku_name: {description: The plan., type: str}
  committed_days: {description: The term. With 0 it is billed by the hour., type: int, default: 0}
  committed_instance_policy: {description: What happens after the term., type: str, default: ""}
  currency: {description: Of the bill., type: str, default: INR}
"""

EXAMPLES = r"""
- name: Reserve two nodes
  railyard.gpu.tir_private_cluster: {name: pool, nodes: 2, sku_name: PLAN}
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers import http, tir
from ..module_utils.providers.hosts import owned_name

ARGUMENTS = {
    **tir.ARGUMENTS,
    "name": {"type": "str", "required": True},
    "team_id": http.from_environment("E2E_TIR_TEAM_ID", required=True),
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "nodes": {"type": "int"},
    "sku_name": {"type": "str"},
    "committed_days": {"type": "int", "default": 0},
    "committed_instance_policy": {"type": "str", "default": ""},
    "currency": {"type": "str", "default": "INR"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    options = module.params
    api, name, days = tir.Tir(options), owned_name(options["name"]), options["committed_days"]
    path = f"teams/{options['team_id']}/projects/{options['project_id']}/private-cluster/"
    pool = api.find(path, name)
    if options["state"] == "absent":
        if pool:
            changes.note(f"delete the private cluster {name}")
            if not module.check_mode:
                api.remove(path, pool)
    elif not (options["nodes"] and options["sku_name"]):
        raise Refusal("A private cluster needs nodes and sku_name. Set both.")
    elif pool is None:
        body = {
            key: options[key]
            for key in ("sku_name", "committed_days", "committed_instance_policy", "location", "currency")
        }
        body |= {
            "name": name,
            "nodes_count": options["nodes"],
            "sku_type": "committed" if days else "hourly",
            "category": "private_cloud",
        }
        if not module.check_mode:
            api.create(path, body)
        changes.note(
            f"create the private cluster {name}",
            f"{options['nodes']} x {options['sku_name']} " + (f"for {days} days" if days else "by the hour"),
        )
    elif pool.get("nodes_count", options["nodes"]) != options["nodes"]:
        raise Refusal(f"{name} has {pool['nodes_count']} nodes, and TIR cannot change that. Reserve another pool.")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
