from __future__ import annotations

DOCUMENTATION = r"""
module: gcp_cluster
short_description: Create, resize or delete an A3 Mega cluster on Google Compute Engine
description:
  - It makes a system network, eight GPU networks, a controller and the GPU nodes. Reservations and a Filestore are
    optional.
  - Before it creates an instance, it checks the machine types, the image, the quota and that somebody can log in.
  - It marks what it makes in the resource's description, and deletes nothing else.
  - The only change that it makes to an existing instance is to add the missing keys of O(ssh_keys).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.gcp]
options:
  cluster:
    description: The cluster's name, of up to 30 lower-case letters, digits and hyphens.
    type: str
    required: true
  state:
    description: Whether the cluster should exist.
    type: str
    choices: [present, absent]
    default: present
  zone:
    description: The zone of all instances, such as C(us-east4-b). It is required unless O(toolkit_vars) has one.
    type: str
  node_sets:
    description: The GPU nodes, with one entry for each reservation. They are called C(CLUSTER-NAME-001) and so on.
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: The middle part of these nodes' names.
        type: str
        default: gpu
      count:
        description: The number of nodes, each with eight GPUs.
        type: int
        required: true
      reservation:
        description: The reservation to use, by its name, or as C(projects/OWNER/reservations/NAME) if it is shared.
        type: str
      create_reservation:
        description: Create the reservation if it is missing, and grow it with the count.
        type: bool
        default: false
      maintenance_interval:
        description: Set this to C(PERIODIC) for a reservation that Google made for you.
        type: str
      spot:
        description: Use spot capacity, which Google can take back at any time.
        type: bool
        default: false
      compact_placement:
        description:
          - Give a new node set a policy that puts its nodes close together. It has no effect with an existing
            reservation, unless that is dense and has no policy.
        type: bool
        default: true
        version_added: 0.2.0
  toolkit_vars:
    description: The content of a Cluster Toolkit deployment file, or its C(vars). Other options outrank it.
    type: dict
    default: {}
  network:
    description: The name of the system network. One that exists is used as it is, and gets no NAT.
    type: str
  subnetwork:
    description: The name of the system network's subnet. One that exists is used as it is.
    type: str
  controller_type:
    description: The controller's machine type.
    type: str
    default: n2-standard-8
  image:
    description:
      - The boot image of new instances. A family gives its newest image, so name a dated one if nodes that are added
        later must match.
    type: str
    default: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  disk_gb:
    description: The size of each boot disk in GB. By default it is 200.
    type: int
  ssh_keys:
    description: Public keys, each as C(USER:KEY). Each user gets sudo. Instances with OS Login ignore them.
    type: list
    elements: str
    default: []
  os_login:
    description: Turn OS Login on or off for new instances. By default they follow the project's setting.
    type: bool
    version_added: 0.2.0
  login_user:
    description: The user that Ansible will log in as. No instance is created unless that user can log in.
    type: str
    version_added: 0.2.0
  check_iap:
    description: Create no instance unless C(gcloud) is installed and you have the right to open IAP tunnels.
    type: bool
    default: false
    version_added: 0.2.0
  check_login:
    description:
      - Create no instance unless somebody can log in. Turn this off for an image with its own way in. That also turns
        off the checks of O(login_user) and O(check_iap).
    type: bool
    default: true
    version_added: 0.2.0
  service_account:
    description: The e-mail address of the instances' service account. It gets only the scope to read storage.
    type: str
    default: default
  filestore_gb:
    description: Make a zonal Filestore of this many GiB. It can grow later, but not shrink.
    type: int
  allow_shrink:
    description: Allow deleting the nodes beyond the counts, which ends their jobs.
    type: bool
    default: false
  delete_volumes:
    description: With O(state=absent), also delete the Filestore and its data.
    type: bool
    default: false
  delete_reservations:
    description: With O(state=absent), also delete the reservations that this module made.
    type: bool
    default: false
  timeout:
    description: The seconds to wait for each of Google's operations.
    type: int
    default: 1800
"""

EXAMPLES = r"""
- name: Keep four nodes
  railyard.gpu.gcp_cluster:
    cluster: training
    project: example-project
    zone: us-east4-b
    node_sets: [{count: 4, reservation: block-1, maintenance_interval: PERIODIC}]
    ssh_keys: ["ubuntu:{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"]
"""

RETURN = r"""
changes:
  description: One line for each change, with what it adds to the bill.
  returned: always
  type: list
  elements: str
  sample: ["create regions/us-east4/routers/railyard-training (billed: Cloud NAT)"]
filestore:
  description: The Filestore's source for C(storage_mounts). It is null in check mode, and without O(filestore_gb).
  returned: with O(state=present)
  type: str
  sample: "192.0.2.2:/shared"
kept:
  description: What was not deleted, and still costs money.
  returned: with O(state=absent)
  type: list
  elements: str
  sample: ["the Filestore railyard-training (10240 GiB)"]
notices:
  description: What the operator should know about the result.
  returned: when there is something to say
  type: list
  elements: str
  sample: ["OS Login is on, so the instances ignore ssh_keys."]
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
    "compact_placement": {"type": "bool", "default": True},
}
ARGUMENTS = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "node_sets": {"type": "list", "elements": "dict", "default": [], "options": NODE_SET},
    "toolkit_vars": {"type": "dict", "default": {}},
    **{name: {"type": "str"} for name in ("zone", "network", "subnetwork", "login_user")},
    **{name: {"type": "int"} for name in ("disk_gb", "filestore_gb")},
    **dict.fromkeys(("allow_shrink", "delete_volumes", "delete_reservations", "check_iap"), FLAG),
    "controller_type": {"type": "str", "default": "n2-standard-8"},
    "image": {"type": "str", "default": "projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64"},
    "ssh_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
    "os_login": {"type": "bool"},
    "check_login": {"type": "bool", "default": True},
    "service_account": {"type": "str", "default": "default"},
    "timeout": {"type": "int", "default": 1800},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    options, ignored = toolkit.apply(module.params)
    lifecycle = Lifecycle(options, changes, module.check_mode)
    if options["state"] == "absent":
        return lifecycle.absent()
    result = lifecycle.present()
    if ignored:
        result["notices"].append(f"These of toolkit_vars have no effect: {', '.join(ignored)}.")
    return result


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
