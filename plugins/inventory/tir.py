from __future__ import annotations

DOCUMENTATION = r"""
name: tir
short_description: The login node of an E2E TIR Training Cluster (experimental)
description:
  - No route is known that lists its workers. TIR runs their Slurm, so C(site.yml) leaves the cluster alone.
  - The inventory file's name must end in C(tir.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.tir]
options:
  cluster:
    description: The cluster's name in Railyard, or TIR's own name for it.
    type: str
    required: true
"""

EXAMPLES = r"""
plugin: railyard.gpu.tir
cluster: training
"""

from ..module_utils.providers import tir
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.tir"
    CONNECTION = tir.ARGUMENTS
    fetch = staticmethod(tir.fetch_hosts)
