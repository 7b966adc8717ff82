from __future__ import annotations

DOCUMENTATION = r"""
name: xcat
short_description: The nodes of an xCAT cluster
description:
  - xCAT's groups become Ansible's, so an xCAT group called C(gpu_nodes) needs no rule.
  - Switches, PDUs, BMCs and chassis managers are left out, and no password is read.
  - The inventory file's name must end in C(xcat.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed, inventory_cache]
options:
  file:
    description: A file with the output of C(lsdef -z), as a path from the inventory file. Without it, C(lsdef) is run.
    type: str
  noderange:
    description: The nodes to ask C(lsdef) for, as an xCAT node range. By default it is all of them.
    type: str
  placement:
    description:
      - The attributes that give a node's place in Slurm's topology, nearest first.
      - xCAT's C(switch) is usually on the management network. Use it only if your jobs' traffic takes that switch.
    type: list
    elements: str
    choices: [chassis, switch, rack, room]
    default: [rack]
    version_added: 0.2.0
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
