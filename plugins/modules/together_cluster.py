from __future__ import annotations

DOCUMENTATION = r"""
module: together_cluster
short_description: Create, scale or delete a Together GPU cluster
description:
  - Together knows the cluster as C(railyard-NAME), and no cluster of another name is ever changed.
  - Put your public SSH key in your Together account first. The API offers no way to check that.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.together]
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
  gpu_type:
    description: Together's name for the GPU, such as C(H100_SXM). It is required with O(state=present).
    type: str
  gpus:
    description: The number of GPUs, a multiple of 8. It is required with O(state=present).
    type: int
  regions:
    description: The regions to try, in order, until one has the GPUs in stock. By default all are tried.
    type: list
    elements: str
    default: []
  scheduler:
    description: The scheduler that Together runs on the cluster.
    type: str
    choices: [slurm, kubernetes]
    default: slurm
  billing:
    description:
      - How the GPUs are paid for. V(on_demand) is by the hour, V(reserved) is prepaid for O(days), and V(scheduled)
        runs from O(start_time) to O(end_time).
    type: str
    choices: [on_demand, reserved, scheduled]
    default: on_demand
  days:
    description: The term of a reserved cluster, in days.
    type: int
  reserve_added_gpus:
    description: When a reserved cluster grows, add the new GPUs to its reservation. Otherwise they are on demand.
    type: bool
    default: false
    version_added: 0.2.0
  start_time:
    description: When scheduled capacity begins, such as C(2027-01-01T00:00:00Z).
    type: str
  end_time:
    description: When scheduled capacity ends, such as C(2027-01-09T00:00:00Z).
    type: str
  driver:
    description: The NVIDIA driver's branch, such as C(560). By default it is the region's newest.
    type: str
  cuda:
    description: The CUDA release, in quotes, such as C("12.6"). By default it is the newest for the driver.
    type: str
  os:
    description:
      - The operating system of a new cluster, as M(railyard.gpu.together_info) lists it. It is required when the
        driver comes with several.
    type: str
    version_added: 0.2.0
  shm_gib:
    description: The shared memory of each Slurm worker, in GiB.
    type: int
    default: 64
  volume_tib:
    description: Make a shared volume of this many TiB with the cluster. It can grow later, but not shrink.
    type: int
  volume:
    description: The name of a volume to attach, which M(railyard.gpu.together_volume) made.
    type: str
  scripts:
    description: The text of Slurm's scripts and extra settings. One that is left out stays as it is.
    type: dict
    suboptions:
      controller_prolog:
        description: A script that the controller runs before each job.
        type: str
      controller_epilog:
        description: A script that the controller runs after each job.
        type: str
      worker_prolog:
        description: A script that each worker runs before a job. If it fails, the node is drained.
        type: str
      worker_epilog:
        description: A script that each worker runs after a job. If it fails, the node is drained.
        type: str
      login_init_script:
        description: A script that the login node runs when it starts.
        type: str
      nodeset_init_script:
        description: A script that each worker runs when it starts.
        type: str
      extra_slurm_conf:
        description: Lines to add to C(slurm.conf).
        type: str
  allow_shrink:
    description: Allow lowering O(gpus), which ends the jobs on the nodes that go.
    type: bool
    default: false
  delete_volumes:
    description: With O(state=absent), also delete the volume that O(volume_tib) made, and its data.
    type: bool
    default: false
  timeout:
    description: The seconds to wait until the cluster is ready or gone. With 0 there is no wait.
    type: int
    default: 3600
"""

EXAMPLES = r"""
- name: Rent 16 GPUs
  railyard.gpu.together_cluster: {cluster: training, gpu_type: H100_SXM, gpus: 16, volume_tib: 2}
"""

RETURN = r"""
changes:
  description: One line for each change, with what it adds to the bill.
  returned: always
  type: list
  elements: str
  sample: ["scale railyard-training from 16 to 24 GPUs (billed: 8 more H100_SXM)"]
cluster:
  description: Together's record of the cluster, without its kubeconfig. The sample shows only some of its fields.
  returned: when it exists
  type: dict
  sample: {cluster_name: railyard-training, status: Ready, gpu_type: H100_SXM, num_gpus: 16, region: us-central-8}
kept:
  description: What was not deleted, and still costs money.
  returned: with O(state=absent)
  type: list
  elements: str
  sample: ["the volume railyard-training (2 TiB)"]
notices:
  description: What the operator should know about the result.
  returned: when there is something to say
  type: list
  elements: str
  sample: ["worker_prolog calls squeue, which can hang the scheduler."]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers.together import client, clusters

ARGUMENTS = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "regions": {"type": "list", "elements": "str", "default": []},
    "scheduler": {"type": "str", "choices": ["slurm", "kubernetes"], "default": "slurm"},
    "billing": {"type": "str", "choices": list(clusters.BILLING), "default": "on_demand"},
    **{name: {"type": "str"} for name in ("gpu_type", "start_time", "end_time", "driver", "cuda", "os", "volume")},
    **{name: {"type": "int"} for name in ("gpus", "days", "volume_tib")},
    "shm_gib": {"type": "int", "default": 64},
    "scripts": {"type": "dict", "options": {name: {"type": "str", "no_log": True} for name in clusters.SCRIPTS}},
    "reserve_added_gpus": {"type": "bool", "default": False},
    "allow_shrink": {"type": "bool", "default": False},
    "delete_volumes": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 3600},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    ensure = clusters.ensure_present if module.params["state"] == "present" else clusters.ensure_absent
    return ensure(client.Together(module.params), module.params, changes, module.check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
