from __future__ import annotations

DOCUMENTATION = r"""
module: fabric
short_description: Read the InfiniBand fabric
description:
  - Runs C(ibnetdiscover) through the first of the adapters that has an active port. It changes nothing and never fails.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  adapters: {description: The bus ids of this host's adapters on it., type: list, elements: str, required: true}
  required: {description: Try even where the host seems to have no access to the fabric., type: bool, default: false}
  sysfs: {description: Where sysfs is., type: path, default: /sys}
"""

EXAMPLES = r"""
- name: Read the fabric
  railyard.gpu.fabric: {adapters: ["0000:18:00.0"]}
  register: topology_fabric
"""

RETURN = r"""
scan: {description: The program's C(output) or the C(error). Null when nothing was tried., returned: always, type: dict}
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
