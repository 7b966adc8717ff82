from __future__ import annotations

DOCUMENTATION = r"""
module: together_info
short_description: List Together's regions, and a cluster's nodes and repairs
description:
  - It changes nothing. Together calls a repair of a node a remediation.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.read_only, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster:
    description: The cluster's name in Railyard, or Together's own name for it. Without it, only the regions are listed.
    type: str
"""

EXAMPLES = r"""
- name: Look at the nodes' health
  railyard.gpu.together_info: {cluster: training}
"""

RETURN = r"""
changes:
  description: Always empty, because this module only reads.
  returned: always
  type: list
  elements: str
  sample: []
regions:
  description: Each region, with its GPUs and its drivers.
  returned: success
  type: list
  elements: dict
  sample:
    - name: us-central-8
      supported_instance_types: [H100_SXM]
      driver_versions: [{id: "1", nvidia_driver_version: "560", cuda_version: "12.6", os: ubuntu-22.04}]
cluster:
  description: Together's record of the cluster, without its kubeconfig. The sample shows only some of its fields.
  returned: with O(cluster)
  type: dict
  sample: {cluster_name: railyard-training, status: Ready, gpu_type: H100_SXM, num_gpus: 16, region: us-central-8}
unhealthy:
  description: The last phase of each node that is not running, by the node's name.
  returned: with O(cluster)
  type: dict
  sample: {gpu-1: NODE_PHASE_FAILED}
remediations:
  description: Together's records of the repairs of all the cluster's nodes.
  returned: with O(cluster)
  type: list
  elements: dict
  sample: [{id: "7", instance_id: i-3, mode: REMEDIATION_MODE_HOST_AWARE, state: PENDING_APPROVAL}]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers.together import client

ARGUMENTS = {**client.ARGUMENTS, "cluster": {"type": "str"}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    together = client.Together(module.params)
    if not module.params["cluster"]:
        return {"regions": together.regions()}
    cluster = together.any_cluster(module.params["cluster"])
    phases = {node["host_name"]: client.last_phase(node) for node in client.live_workers(cluster)}
    return {
        "regions": together.regions(),
        "cluster": client.without_credentials(cluster),
        "unhealthy": {name: phase for name, phase in phases.items() if phase != "NODE_PHASE_RUNNING"},
        "remediations": together.remediations(cluster["cluster_id"]),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
