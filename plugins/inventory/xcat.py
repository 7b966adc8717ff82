from __future__ import annotations

DOCUMENTATION = r"""
name: xcat
short_description: Nodes of an xCAT cluster
description:
  - xCAT's groups become groups, and those named like Railyard's are Railyard's. No password is read.
  - The file's name ends in C(xcat.yml).
author: The Railyard maintainers
extends_documentation_fragment: [constructed, inventory_cache]
options:
  file: {description: "Saved output of C(lsdef -z), as a path from this file. Without it, C(lsdef) is run.", type: str}
  noderange: {description: The nodes to ask C(lsdef) for., type: str}
"""

EXAMPLES = r"""
plugin: railyard.gpu.xcat
groups:
  gpu_nodes: "'h100' in xcat_groups"
"""

from ..module_utils.providers import xcat
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.xcat"
    fetch = staticmethod(xcat.fetch)
