from __future__ import annotations

DOCUMENTATION = r"""
name: maas
short_description: Machines of a MAAS
description:
  - Only a tag such as C(railyard-gpu), the annotation C(railyard_role) or your own rule puts one in Railyard's groups.
  - The file's name ends in C(maas.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed, inventory_cache, railyard.gpu.api, railyard.gpu.api.maas]
options:
  cluster:
    description:
      - List only the machines that C(provision) took for this cluster.
      - Those that are broken, in rescue mode or under test stay listed, in the group C(maas_out_of_service).
    type: str
  owners:
    description: The MAAS users whose machines count, where several have a cluster of the name in O(cluster).
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  filters:
    description: MAAS's own filters, such as C(pool). Unless they give a C(status), deployed machines are listed.
    type: dict
    default: {}
  subnet: {description: "The subnet to connect through, as a CIDR or by name.", type: str}
  concurrency: {description: How many machines' GPUs are asked for at once., type: int, default: 16}
"""

EXAMPLES = r"""
plugin: railyard.gpu.maas
filters: {pool: training}
groups:
  gpu_nodes: railyard_gpu_count == 8
"""

from typing import Any

from ansible.utils.display import Display

from ..module_utils.errors import some_of
from ..module_utils.providers.maas import client
from ..module_utils.providers.maas import inventory as maas_inventory
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.maas"
    CONNECTION = client.ARGUMENTS
    fetch = staticmethod(maas_inventory.fetch)

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        # A warning from `fetch` would keep the hosts from being cached, and a large cluster always has such a machine.
        if group := inventory.groups.get(maas_inventory.OUT_OF_SERVICE):
            hosts = [f"{host.name} ({host.vars.get('maas_condition')})" for host in group.hosts]
            Display().warning(f"MAAS has these out of service, so they may not answer: {some_of(hosts)}.")
