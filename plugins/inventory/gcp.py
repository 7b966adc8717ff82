from __future__ import annotations

DOCUMENTATION = r"""
name: gcp
short_description: The instances of a cluster on Google Compute Engine
description:
  - It lists the instances whose label C(railyard-cluster) is the cluster's name, stopped ones too.
  - The label C(railyard-role) gives the groups, and Google's physical topology gives the placement.
  - The inventory file's name must end in C(gcp.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.gcp]
options:
  cluster:
    description: The cluster's name.
    type: str
    required: true
  iap:
    description:
      - Connect through Identity-Aware Proxy, which needs C(gcloud). Turn it off if you can reach the instances'
        private addresses.
    type: bool
    default: true
"""

EXAMPLES = r"""
plugin: railyard.gpu.gcp
project: example-project
cluster: training
"""

from ..module_utils.providers.gcp import client, inventory
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.gcp"
    CONNECTION = client.ARGUMENTS
    fetch = staticmethod(inventory.fetch)
