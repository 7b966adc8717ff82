from __future__ import annotations

DOCUMENTATION = r"""
module: together_remediation
short_description: Ask Together to repair a node, or answer its proposal
description:
  - Together calls a repair a remediation. While a node has an open one, no second one is requested.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster:
    description: The cluster's name in Railyard, or Together's own name for it.
    type: str
    required: true
  node:
    description: The node's host name, or its name in Slurm.
    type: str
    required: true
  state:
    description:
      - V(requested) asks for a repair. V(approved) and V(rejected) answer one that waits for approval. V(cancelled)
        withdraws one that has not begun.
    type: str
    choices: [requested, approved, rejected, cancelled]
    default: requested
  mode:
    description:
      - The repair to request. V(reboot_vm) restarts the virtual machine, and V(host_power_cycle) its physical host.
        V(vm_only) makes a new virtual machine on any host, and V(host_aware) on another host.
        V(evict_without_replacement) removes the node.
    type: str
    choices: [reboot_vm, vm_only, host_aware, evict_without_replacement, host_power_cycle]
    default: reboot_vm
  reason:
    description: The reason that Together records with the request or the answer.
    type: str
    default: Asked for through Railyard
"""

EXAMPLES = r"""
- name: Move a node to another host
  railyard.gpu.together_remediation: {cluster: training, node: gpu-3, mode: host_aware, reason: Xid 79}
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: ["request host_aware for gpu-3"]
remediation:
  description: Together's record of the node's open repair, or null if it has none.
  returned: success
  type: dict
  sample: {id: "7", instance_id: i-3, mode: REMEDIATION_MODE_HOST_AWARE, state: PENDING_APPROVAL}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers.together import client

MODES = ["reboot_vm", "vm_only", "host_aware", "evict_without_replacement", "host_power_cycle"]
OPEN = ("PENDING_APPROVAL", "PENDING", "RUNNING", "QUARANTINING")
# Each answer with its verb, and the states in which it can be given.
ANSWERS = {"approved": ("approve", OPEN[:1]), "rejected": ("reject", OPEN[:1]), "cancelled": ("cancel", OPEN[:2])}
ARGUMENTS = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "node": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["requested", *ANSWERS], "default": "requested"},
    "mode": {"type": "str", "choices": MODES, "default": "reboot_vm"},
    "reason": {"type": "str", "default": "Asked for through Railyard"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    together, options = client.Together(module.params), module.params
    cluster, name = together.any_cluster(options["cluster"]), options["node"]
    nodes = (
        node for node in client.live_workers(cluster) if name in (node["host_name"], node.get("slurm_worker_hostname"))
    )
    if not (instance := next(nodes, {}).get("instance_id")):
        raise Refusal(f"{cluster['cluster_name']} has no node {name} with an instance. See railyard.gpu.together_info.")
    path = f"clusters/{cluster['cluster_id']}/instances/{instance}/remediations"

    def find(states: tuple[str, ...]) -> client.Record | None:
        own = (each for each in together.remediations(cluster["cluster_id"]) if each["instance_id"] == instance)
        return next((each for each in own if each["state"] in states), None)

    if options["state"] == "requested":
        if not find(OPEN):
            body = {"mode": f"REMEDIATION_MODE_{options['mode'].upper()}", "reason": options["reason"]}
            changes.note(f"request {options['mode']} for {name}")
            if not module.check_mode:
                together.once(lambda: together.call("POST", path, body=body), lambda: find(OPEN))
    else:
        verb, states = ANSWERS[options["state"]]
        if found := find(states):
            changes.note(f"{verb} {found['mode']} for {name}")
            comment = None if verb == "cancel" else {"comment": options["reason"]}
            if not module.check_mode:
                together.once(
                    lambda: together.call("POST", f"{path}/{found['id']}/{verb}", body=comment),
                    lambda: not find(states),
                )
    return {"remediation": find(OPEN)}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
