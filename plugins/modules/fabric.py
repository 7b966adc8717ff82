from __future__ import annotations

DOCUMENTATION = r"""
module: fabric
short_description: Read the layout of the InfiniBand fabric
description:
  - Runs C(ibnetdiscover) through the first adapter that has an active port.
  - A scan that fails does not fail the task. Its error is in the result.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.read_only, railyard.gpu.internal]
options:
  adapters:
    description: The PCI bus ids of this host's adapters that are connected to the fabric.
    type: list
    elements: str
    required: true
  required:
    description: Whether to try the scan even if sysfs shows no InfiniBand management device on this host.
    type: bool
    default: false
  sysfs:
    description: The directory at which sysfs is mounted.
    type: path
    default: /sys
"""

EXAMPLES = r"""
- name: Read the fabric
  railyard.gpu.fabric: {adapters: ["0000:18:00.0"]}
  register: topology_fabric
"""

RETURN = r"""
scan:
  description: The C(output) of C(ibnetdiscover), or the C(error) that stopped it. Null if no scan was tried.
  returned: success
  type: dict
  sample: {error: "no port is active. Is there a subnet manager? See rdma_opensm"}
changes:
  description: Always empty, because the module reports no change.
  returned: always
  type: list
  elements: str
  sample: []
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.hardware.sysfs import active_rdma_name
from ..module_utils.module import Changes, run_module

SCAN_SECONDS = 300
ARGUMENTS = {
    "adapters": {"type": "list", "elements": "str", "required": True},
    "required": {"type": "bool", "default": False},
    "sysfs": {"type": "path", "default": "/sys"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    sysfs = Path(module.params["sysfs"])
    if not (module.params["required"] or (sysfs / "class/infiniband_mad").exists()):
        return {"scan": None}
    name = next(filter(None, (active_rdma_name(sysfs, bus_id) for bus_id in module.params["adapters"])), None)
    if name is None:
        return {"scan": {"error": "no port is active. Is there a subnet manager? See rdma_opensm"}}
    outcome = programs.run(["ibnetdiscover", "-C", name], SCAN_SECONDS)
    return {"scan": {"error": outcome.complaint} if outcome.status else {"output": outcome.stdout}}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
