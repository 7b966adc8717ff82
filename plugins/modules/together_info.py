from __future__ import annotations

DOCUMENTATION = r"""
module: together_info
short_description: List Together's regions, and a cluster's nodes and remediations
description:
  - It changes nothing.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster: {description: The cluster's name., type: str}
"""

EXAMPLES = r"""
- name: Look at the nodes' health
  railyard.gpu.together_info: {cluster: training}
"""

RETURN = r"""
regions: {description: Each with its GPUs and drivers., returned: always, type: list, elements: dict}
cluster: {description: "Together's record, without its kubeconfig.", returned: with O(cluster), type: dict}
unhealthy: {description: The last phase of each node that is not running., returned: with O(cluster), type: dict}
remediations: {description: Those of all its nodes., returned: with O(cluster), type: list, elements: dict}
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
