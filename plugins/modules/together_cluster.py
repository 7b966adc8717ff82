from __future__ import annotations

DOCUMENTATION = r"""
module: together_cluster
short_description: Create, scale or delete a Together GPU cluster
description:
  - Together knows it as C(railyard-NAME), and no cluster of another name is ever changed.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster: {description: The cluster's name., type: str, required: true}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  gpu_type: {description: Such as H100_SXM., type: str}
  gpus: {description: A multiple of 8., type: int}
  regions: {description: "To try in order. By default, all.", type: list, elements: str, default: []}
  scheduler: {description: What Together runs on it., type: str, choices: [slurm, kubernetes], default: slurm}
  billing: {description: Its capacity., type: str, choices: [on_demand, reserved, scheduled], default: on_demand}
  days: {description: The term of reserved capacity., type: int}
  start_time: {description: "Of scheduled capacity, in ISO 8601.", type: str}
  end_time: {description: Likewise., type: str}
  driver: {description: "Its branch, such as 560. By default the newest.", type: str}
  cuda: {description: "Its release, in quotes.", type: str}
  shm_gib: {description: The shared memory of Slurm's workers., type: int, default: 64}
  volume_tib: {description: The size of a volume that is made with the cluster. It can grow., type: int}
  volume: {description: The name of one that M(railyard.gpu.together_volume) made., type: str}
  scripts:
    description: Slurm's startup scripts, as text. One that is left out stays as it is.
    type: dict
    suboptions:
      controller_prolog: {description: As Together names it., type: str}
      controller_epilog: {description: As Together names it., type: str}
      worker_prolog: {description: As Together names it., type: str}
      worker_epilog: {description: As Together names it., type: str}
      login_init_script: {description: As Together names it., type: str}
      nodeset_init_script: {description: As Together names it., type: str}
      extra_slurm_conf: {description: As Together names it., type: str}
  allow_shrink: {description: "Allow fewer GPUs, which ends the jobs on them.", type: bool, default: false}
  delete_volumes: {description: "With O(state=absent), also delete its own volume.", type: bool, default: false}
  timeout: {description: The seconds to wait for it. With 0 a new cluster is not waited for., type: int, default: 3600}
"""

EXAMPLES = r"""
- name: Rent 16 GPUs
  railyard.gpu.together_cluster: {cluster: training, gpu_type: H100_SXM, gpus: 16, volume_tib: 2}
"""

RETURN = r"""
cluster: {description: "Together's record, without its kubeconfig.", returned: when it exists, type: dict}
kept: {description: What stays and still costs money., returned: with O(state=absent), type: list, elements: str}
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
    **{name: {"type": "str"} for name in ("gpu_type", "start_time", "end_time", "driver", "cuda", "volume")},
    **{name: {"type": "int"} for name in ("gpus", "days", "volume_tib")},
    "shm_gib": {"type": "int", "default": 64},
    "scripts": {"type": "dict", "options": {name: {"type": "str", "no_log": True} for name in clusters.SCRIPTS}},
    "allow_shrink": {"type": "bool", "default": False},
    "delete_volumes": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 3600},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    ensure = clusters.ensure_present if module.params["state"] == "present" else clusters.ensure_absent
    return ensure(client.Together(module.params), module.params, changes, module.check_mode)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
