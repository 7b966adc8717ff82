from __future__ import annotations

DOCUMENTATION = r"""
name: together
short_description: The nodes of a Together GPU cluster
description:
  - The nodes are reached through the cluster's bastion. Together runs their Slurm, so C(site.yml) leaves them alone.
  - The inventory file's name must end in C(together.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.together]
options:
  cluster:
    description: The cluster's name in Railyard, or Together's own name for it.
    type: str
    required: true
  user:
    description: Your login name on the cluster and its bastion.
    type: str
    required: true
  bastion:
    description: The bastion, as C(HOST) or C(HOST:PORT). By default it is C(ssh.CLUSTER_ID.REGION.cloud.together.ai).
    type: str
  node_domain:
    description: The domain that follows a worker's name, as the bastion resolves it.
    type: str
    default: slurm-compute.slurm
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
