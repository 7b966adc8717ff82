from __future__ import annotations

DOCUMENTATION = r"""
name: together
short_description: The nodes of a Together GPU cluster
description:
  - They are reached through the cluster's bastion. Together runs their Slurm, so C(site.yml) leaves them alone.
  - The file's name ends in C(together.yml).
author: The Railyard maintainers
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster: {description: "Its name in C(provision), or the provider's own name for it.", type: str, required: true}
  user: {description: Your login name there., type: str, required: true}
  bastion: {description: "By default, ssh.CLUSTER_ID.REGION.cloud.together.ai.", type: str}
  node_domain: {description: What follows a compute node's name., type: str, default: slurm-compute.slurm}
"""

EXAMPLES = r"""
plugin: railyard.gpu.together
cluster: training
user: researcher
"""

from ..module_utils.providers.together import client, inventory
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.together"
    CONNECTION = client.ARGUMENTS
    fetch = staticmethod(inventory.fetch)
