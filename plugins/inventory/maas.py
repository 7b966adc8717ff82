from __future__ import annotations

DOCUMENTATION = r"""
name: maas
short_description: Machines of a MAAS
description:
  - Only a tag such as C(railyard-gpu), the annotation C(railyard_role) or your own rule puts one in Railyard's groups.
  - The file's name ends in C(maas.yml).
author: The Railyard maintainers
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.maas]
options:
  cluster: {description: Only the machines that C(provision) took for this cluster., type: str}
  filters: {description: "MAAS's own. Unless they give a C(status), it is C(deployed).", type: dict, default: {}}
  subnet: {description: "The subnet to connect through, as a CIDR or by name.", type: str}
  concurrency: {description: How many machines' GPUs are asked for at once., type: int, default: 16}
"""

EXAMPLES = r"""
plugin: railyard.gpu.maas
filters: {pool: training}
groups:
  gpu_nodes: railyard_gpu_count == 8
"""

from ..module_utils.providers.maas import client, inventory
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.maas"
    CONNECTION = client.ARGUMENTS
    fetch = staticmethod(inventory.fetch)
