from __future__ import annotations

DOCUMENTATION = r"""
module: maas_machines
short_description: Take a rack's machines through MAAS, from enlisting to releasing
description:
  - The machines go side by side through enlisting, commissioning, configuring, allocating and deploying.
  - One that fails does not stop the others, and is returned with MAAS's reason. The next run tries it again.
  - Before it sends anything, it checks the key's rights, SSH keys, images, hardware tests, subnets and free addresses.
  - It allocates only the machines that the sheet names, and never changes one that is allocated for something else.
  - It does not change a deployed machine. One that differs from its settings is returned in RV(needs_redeploy).
  - C(docs/providers/maas-settings.md) describes the settings O(network) and O(disks) in full.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.maas]
options:
  cluster: {description: The name of the cluster that the machines are for., type: str, required: true}
  rack_sheet:
    description: The CSV file that lists the machines. To release all the cluster's machines, give none.
    type: path
  state:
    description: How far to take the machines. V(ready) includes setting their network, disks and kernel arguments.
    type: str
    choices: [enlisted, ready, allocated, deployed, released]
    default: deployed
  bmc_username: {description: The user name with which MAAS logs in to a machine's BMC., type: str}
  bmc_password: {description: The password with which MAAS logs in to a machine's BMC., type: str}
  power_type: {description: The protocol of the machines' BMCs., type: str, choices: [ipmi, redfish], default: ipmi}
  power_parameters:
    description: More of MAAS's parameters for the BMC, such as C(cipher_suite_id) for IPMI or C(node_id) for Redfish.
    type: dict
    version_added: 0.2.0
  skip_bmc_config:
    description: Keep commissioning from changing an IPMI BMC's settings and from adding MAAS's own user to it.
    type: bool
    default: false
    version_added: 0.2.0
  hardware_tests:
    description:
      - The names or tags of the MAAS tests that follow commissioning.
      - Without this option MAAS chooses them. An empty list runs none.
    type: list
    elements: str
    version_added: 0.2.0
  architecture:
    description:
      - The architecture under which a machine is commissioned, such as V(arm64/generic).
      - Without this option, a machine that MAAS does not know is enlisted as V(amd64/generic).
    type: str
  distro_series:
    description: The image to deploy, such as V(noble) or V(custom/my-image).
    type: str
    default: noble
  kernel: {description: "MAAS's name for the kernel to deploy, such as V(hwe-24.04).", type: str}
  kernel_arguments:
    description: The arguments for the kernel's command line, as one text or as a list.
    type: raw
    version_added: 0.2.0
  user_data: {description: The text that cloud-init gets when a machine is deployed., type: str}
  network:
    description:
      - The machines' ports, bonds and VLANs, each under a name of your choice.
      - Without this option, the network stays as it is in MAAS.
    type: dict
    version_added: 0.2.0
  disks:
    description:
      - The rule C(system) that chooses the system's disks, and their C(layout), which is C(flat), C(lvm) or C(raid1).
      - Without this option, the storage stays as it is in MAAS.
    type: dict
    version_added: 0.2.0
  by_role:
    description:
      - Settings for the machines of a role, such as C(gpu), which override the module's own options.
      - The settings are O(bmc_username), O(bmc_password), O(power_type), O(power_parameters), O(skip_bmc_config),
        O(hardware_tests), O(architecture), O(distro_series), O(kernel), O(kernel_arguments), O(user_data), O(network)
        and O(disks).
    type: dict
    default: {}
    version_added: 0.2.0
  by_machine:
    description: Settings for a machine's name or for a pattern such as C(gpu1*), which override those of O(by_role).
    type: dict
    default: {}
    version_added: 0.2.0
  subnet: {description: "The subnet of the addresses in RV(deployed), as a CIDR or by name.", type: str}
  redeploy:
    description: The names of machines to release and deploy again, which replaces their systems.
    type: list
    elements: str
    default: []
  retry_failed:
    description: Start again with machines that failed in an earlier run, or that were marked broken and then fixed.
    type: bool
    default: true
  erase:
    description: Erase the disks when releasing. MAAS may clear only their ends, which leaves the data recoverable.
    type: bool
    default: false
  secure_erase:
    description: When releasing, have each drive erase itself, and overwrite the whole of any that cannot.
    type: bool
    default: false
    version_added: 0.2.0
  owners:
    description:
      - The MAAS users, besides that of the key, whose machines under this cluster's name may be released.
      - Without this option, another user's machine of that name is left alone and counts as a failure.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  timeout: {description: The seconds to wait for all the machines., type: int, default: 5400}
  fail_on_failures: {description: Fail the task when a machine has failed., type: bool, default: true}
  concurrency: {description: How many machines are worked on at once., type: int, default: 8}
  given_up:
    description: The machines that have failed in this run, with their reasons. The task sets this option itself.
    type: dict
    default: {}
  steps_taken:
    description: The steps that each machine has taken in this run. The task sets this option itself.
    type: dict
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Deploy a rack whose GPU nodes have a bond and a mirrored system disk
  railyard.gpu.maas_machines:
    cluster: training
    rack_sheet: rack.csv
    bmc_username: "{{ vault_bmc_username }}"
    bmc_password: "{{ vault_bmc_password }}"
    by_role:
      gpu:
        kernel_arguments: iommu=pt
        network:
          bond0: {ports: {speed_gbps: 100}, bond_mode: 802.3ad, mtu: 9000, subnet: 10.1.0.0/16, address_column: ip}
        disks: {system: {smallest: true}, layout: raid1}
    by_machine:
      gpu07: {power_parameters: {cipher_suite_id: 17}}
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: ["gpu01: commission", "gpu01: bond ens1f0, ens1f1 as bond0 (802.3ad)"]
failures:
  description: The reason for each machine that failed.
  returned: when the run began
  type: dict
  sample: {gpu06: "Failed testing: smartctl-validate on nvme3n1 (Failed)"}
failure_lines:
  description: The failures as lines of text.
  returned: when the run began
  type: list
  elements: str
  sample: ["gpu06: Failed testing: smartctl-validate on nvme3n1 (Failed)"]
deployed:
  description: The cluster's deployed machines, each with its address and the id of its deployment.
  returned: when the run began
  type: list
  elements: dict
  sample: [{name: gpu01, address: 10.1.0.11, deployment: 4fa64018059c4d0b87d0e29130b2f40b}]
needs_redeploy:
  description: For each deployed machine that differs from its settings, what deploying it again would change.
  returned: when the run began
  type: dict
  sample: {gpu01: [set the MTU of bond0 to 9000]}
  version_added: 0.2.0
notices:
  description: What the operator should know although nothing failed.
  returned: when the run began
  type: list
  elements: str
  sample: ["gpu01: deployed, and left as it is. It needs a redeploy (provision_redeploy) to boot from nvme1n1."]
  version_added: 0.2.0
states:
  description: Each machine's state in MAAS at the last look.
  returned: when the run began
  type: dict
  sample: {gpu01: Deployed, gpu06: Failed testing}
  version_added: 0.2.0
progress:
  description: How many machines are in each state.
  returned: when the run began
  type: str
  sample: 1 Deployed, 1 Failed testing
waiting:
  description: The machines that had not arrived when the time ran out.
  returned: when the run began
  type: list
  elements: str
  sample: [gpu02]
steps_taken:
  description: The steps that each machine took in this run.
  returned: when the run began
  type: dict
  sample: {gpu01: [allocate, deploy, wait]}
  version_added: 0.2.0
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers import rack_sheet
from ..module_utils.providers.maas import client
from ..module_utils.providers.maas.lifecycle import Lifecycle
from ..module_utils.providers.maas.release import Release
from ..module_utils.providers.maas.rounds import Rounds
from ..module_utils.providers.maas.settings import Layers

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
    # Not no_log: Ansible would mask a value such as 17 wherever it occurs, also in names and addresses.
    "power_parameters": {"type": "dict"},
    "skip_bmc_config": {"type": "bool", "default": False},
    "hardware_tests": {"type": "list", "elements": "str"},
    "architecture": {"type": "str"},
    "distro_series": {"type": "str", "default": "noble"},
    "kernel": {"type": "str"},
    "kernel_arguments": {"type": "raw"},
    "user_data": {"type": "str", "no_log": True},
    "network": {"type": "dict"},
    "disks": {"type": "dict"},
    "by_role": {"type": "dict", "default": {}},
    "by_machine": {"type": "dict", "default": {}},
    "subnet": {"type": "str"},
    "redeploy": {"type": "list", "elements": "str", "default": []},
    "retry_failed": {"type": "bool", "default": True},
    "erase": {"type": "bool", "default": False},
    "secure_erase": {"type": "bool", "default": False},
    "owners": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "int", "default": 5400},
    "fail_on_failures": {"type": "bool", "default": True},
    "concurrency": {"type": "int", "default": 8},
    "given_up": {"type": "dict", "default": {}},
    "steps_taken": {"type": "dict"},
}


def read_sheet(path: str, address_columns: set[str]) -> list[rack_sheet.Row]:
    with open(path, "rb") as file:
        return rack_sheet.parse(file.read(rack_sheet.MAX_BYTES + 1), address_columns)


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    """Work for `timeout` seconds. The action plugin of the same name calls again, shows the progress and judges."""
    options, path = module.params, module.params["rack_sheet"]
    if options["concurrency"] < 1:
        raise Refusal(f"concurrency is {options['concurrency']}. Give 1 or more.")
    rounds: Rounds
    if options["state"] == "released":
        only = {row["name"] for row in read_sheet(path, set())} if path else None
        rounds = Release(options, only, changes, module.check_mode)
    elif path:
        layers = Layers(options)
        rows = read_sheet(path, layers.address_columns())
        rounds = Lifecycle(options, rows, layers.for_each(rows), changes, module.check_mode)
    else:
        raise Refusal("There is no rack_sheet. Give the path of one.")
    rounds.run(options["timeout"])
    return dict(rounds.report())


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
