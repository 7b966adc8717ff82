from __future__ import annotations

DOCUMENTATION = r"""
module: gcp_cluster
short_description: Create, resize or delete an A3 Mega cluster on Google Compute Engine
description:
  - It keeps a system network, eight GPU networks, a controller, GPU nodes, and optionally reservations and a Filestore.
  - What it makes is marked in its description, and it deletes nothing else. Existing instances are never changed.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.gcp]
options:
  cluster: {description: The cluster's name., type: str, required: true}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  zone: {description: Such as us-east4-b., type: str}
  node_sets:
    description: The GPU nodes, with one entry for each reservation. They are called CLUSTER-NAME-001 and so on.
    type: list
    elements: dict
    default: []
    suboptions:
      name: {description: Part of their names., type: str, default: gpu}
      count: {description: How many., type: int, required: true}
      reservation: {description: "Its name, or projects/OWNER/reservations/NAME for a shared one.", type: str}
      create_reservation: {description: "Create it, and grow it with the count.", type: bool, default: false}
      maintenance_interval: {description: PERIODIC for a reservation that Google made for you., type: str}
      spot: {description: Use spot capacity., type: bool, default: false}
  toolkit_vars: {description: "A Cluster Toolkit deployment file, or its C(vars).", type: dict, default: {}}
  network: {description: The system network. One that exists is used as it is., type: str}
  subnetwork: {description: Likewise., type: str}
  controller_type: {description: The controller's machine type., type: str, default: n2-standard-8}
  image:
    description: The boot image.
    type: str
    default: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  disk_gb: {description: The boot disks' size. By default 200., type: int}
  ssh_keys: {description: "Each as USER:KEY. Not needed with OS Login.", type: list, elements: str, default: []}
  service_account: {description: The instances' identity. It gets read-only scopes., type: str, default: default}
  filestore_gb: {description: The size of a zonal Filestore. It can grow., type: int}
  allow_shrink: {description: Allow deleting the nodes beyond the counts., type: bool, default: false}
  delete_volumes: {description: "With O(state=absent), also delete the Filestore.", type: bool, default: false}
  delete_reservations: {description: Likewise for the reservations that it made., type: bool, default: false}
  timeout: {description: The seconds to wait for each operation., type: int, default: 1800}
"""

EXAMPLES = r"""
- name: Keep four nodes
  railyard.gpu.gcp_cluster:
    cluster: training
    project: example-project
    zone: us-east4-b
    node_sets: [{count: 4, reservation: block-1, maintenance_interval: PERIODIC}]
"""

RETURN = r"""
filestore: {description: The source to mount., returned: with O(filestore_gb), type: str}
kept: {description: What stays and still costs money., returned: with O(state=absent), type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers.gcp import client, toolkit
from ..module_utils.providers.gcp.lifecycle import Lifecycle

FLAG = {"type": "bool", "default": False}
NODE_SET = {
    "name": {"type": "str", "default": "gpu"},
    "count": {"type": "int", "required": True},
    "reservation": {"type": "str"},
    "create_reservation": FLAG,
    "maintenance_interval": {"type": "str"},
    "spot": FLAG,
}
ARGUMENTS = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "node_sets": {"type": "list", "elements": "dict", "default": [], "options": NODE_SET},
    "toolkit_vars": {"type": "dict", "default": {}},
    **{name: {"type": "str"} for name in ("zone", "network", "subnetwork")},
    **{name: {"type": "int"} for name in ("disk_gb", "filestore_gb")},
    **dict.fromkeys(("allow_shrink", "delete_volumes", "delete_reservations"), FLAG),
    "controller_type": {"type": "str", "default": "n2-standard-8"},
    "image": {"type": "str", "default": "projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64"},
    "ssh_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
    "service_account": {"type": "str", "default": "default"},
    "timeout": {"type": "int", "default": 1800},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    options, ignored = toolkit.apply(module.params)
    lifecycle = Lifecycle(options, changes, module.check_mode)
    if options["state"] == "absent":
        return lifecycle.absent()
    result = lifecycle.present()
    result["notices"] += [f"These of toolkit_vars have no effect: {', '.join(ignored)}."] * bool(ignored)
    return result


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
