from __future__ import annotations

DOCUMENTATION = r"""
module: maas_machines
short_description: Take a rack's machines through MAAS, from enlisting to releasing
description:
  - The machines go side by side. One that fails does not stop the others, and is returned with MAAS's reason.
  - It allocates only the machines that the sheet names, and never changes one that is allocated for something else.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.maas]
options:
  cluster: {description: The cluster's name., type: str, required: true}
  rack_sheet: {description: "The CSV file. To release all the cluster's machines, give none.", type: path}
  state:
    description: How far to go.
    type: str
    choices: [enlisted, ready, allocated, deployed, released]
    default: deployed
  bmc_username: {description: For enlisting., type: str}
  bmc_password: {description: For enlisting., type: str}
  power_type: {description: For enlisting., type: str, choices: [ipmi, redfish], default: ipmi}
  architecture: {description: For enlisting., type: str, default: amd64/generic}
  distro_series: {description: The system to deploy., type: str, default: noble}
  kernel: {description: "MAAS's name for the kernel, such as hwe-24.04.", type: str}
  user_data: {description: The text for cloud-init., type: str}
  subnet: {description: The subnet of the addresses that it returns., type: str}
  redeploy: {description: Machines to release and deploy again., type: list, elements: str, default: []}
  retry_failed: {description: Start again with machines that failed in an earlier run., type: bool, default: true}
  erase: {description: Erase the disks when releasing., type: bool, default: false}
  timeout: {description: The seconds to wait for all of them., type: int, default: 5400}
  fail_on_failures: {description: Fail the task when a machine has failed., type: bool, default: true}
  concurrency: {description: How many requests run at once., type: int, default: 8}
  given_up: {description: "Machines to leave alone, and why. The task sets it.", type: dict, default: {}}
"""

EXAMPLES = r"""
- name: Deploy a rack
  railyard.gpu.maas_machines:
    cluster: training
    rack_sheet: rack.csv
    bmc_username: "{{ vault_bmc_username }}"
    bmc_password: "{{ vault_bmc_password }}"
"""

RETURN = r"""
failures: {description: The reason for each machine that failed., returned: always, type: dict}
deployed: {description: "Each with C(name), C(address) and C(deployment).", returned: always, type: list}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers import rack_sheet
from ..module_utils.providers.maas import client
from ..module_utils.providers.maas.lifecycle import Lifecycle

ARGUMENTS: dict[str, Any] = {
    **client.ARGUMENTS,
    "cluster": {"type": "str", "required": True},
    "rack_sheet": {"type": "path"},
    "state": {
        "type": "str",
        "choices": ["enlisted", "ready", "allocated", "deployed", "released"],
        "default": "deployed",
    },
    "bmc_username": {"type": "str"},
    "bmc_password": {"type": "str", "no_log": True},
    "power_type": {"type": "str", "choices": ["ipmi", "redfish"], "default": "ipmi"},
    "architecture": {"type": "str", "default": "amd64/generic"},
    "distro_series": {"type": "str", "default": "noble"},
    "kernel": {"type": "str"},
    "user_data": {"type": "str", "no_log": True},
    "subnet": {"type": "str"},
    "redeploy": {"type": "list", "elements": "str", "default": []},
    "retry_failed": {"type": "bool", "default": True},
    "erase": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 5400},
    "fail_on_failures": {"type": "bool", "default": True},
    "concurrency": {"type": "int", "default": 8},
    "given_up": {"type": "dict", "default": {}},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    """One stretch of the work. The action plugin of the same name calls again, shows the progress and judges."""
    options, rows = module.params, []
    if options["rack_sheet"]:
        with open(options["rack_sheet"], "rb") as file:
            rows = rack_sheet.parse(file.read(rack_sheet.MAX_BYTES + 1))
    elif options["state"] != "released":
        raise Refusal("There is no rack_sheet. Give the path of one.")
    lifecycle = Lifecycle(options, rows, changes, module.check_mode)
    lifecycle.run(options["timeout"])
    return lifecycle.report()


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
