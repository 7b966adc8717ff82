from __future__ import annotations

DOCUMENTATION = r"""
name: gcp
short_description: The instances of a cluster on Google Compute Engine
description:
  - It takes those whose label C(railyard-cluster) is the cluster's name, with their places in the network.
  - The file's name ends in C(gcp.yml).
author: The Railyard maintainers
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.gcp]
options:
  cluster: {description: The cluster's name., type: str, required: true}
  iap: {description: Connect through Identity-Aware Proxy. That needs C(gcloud)., type: bool, default: true}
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
