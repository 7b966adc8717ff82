from __future__ import annotations

DOCUMENTATION = r"""
module: discover
short_description: Describe a host
description:
  - Reads the system, processors, GPUs and adapters from sysfs, and asks C(nvidia-smi) for minor numbers.
  - When the host lacks packages of its plan, asks apt whether it could install them.
  - Also checks the host's Railyard variables. It changes nothing, and a host that gives no answer does not fail it.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  sysfs:
    description: Where sysfs is. The task takes it from C(preflight_sysfs).
    type: path
    default: /sys
  mount_points: {description: Paths to look at. The task fills these in., type: list, elements: str, default: []}
  scratch_devices: {description: Disks to look at. Likewise., type: list, elements: str, default: []}
  cores: {description: Also list the CPUs of each core. Likewise., type: bool, default: false}
  tags:
    description: Also check what the M(railyard.gpu.ensure) tasks with these tags last declared. Likewise.
    type: list
    elements: str
    default: []
  packages: {description: Also look for these. The task fills them in., type: list, elements: str, default: []}
  apt_question:
    description: Only ask apt whether it could install these packages. The task does that when the host lacks some.
    type: dict
  reuse:
    description: Return the host's C(preflight_discovered) as it is, without a trip to the host.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Discover each host
  railyard.gpu.discover:
  register: preflight_discovered
"""

RETURN = r"""
machine: {description: The part that is kept as the node's record., returned: when it answers, type: dict}
status: {description: "Clock, free space, addresses and local ids.", returned: when it answers, type: dict}
stack: {description: The GPU and RDMA software that it has., returned: when it answers, type: dict}
storage: {description: Its mount points and scratch disks., returned: when it answers, type: dict}
holding: {description: The digests of the declarations that hold., returned: when it answers, type: list, elements: str}
change_mark: {description: "What tells the host's last change from earlier ones.", returned: when it answers, type: str}
silent: {description: Why the host gave no answer., returned: when it does not answer, type: str}
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import apt_trial, change_mark, declared, stack_survey, survey
from ..module_utils.module import Changes, run_module
from ..module_utils.storage.survey import read_storage

ARGUMENTS = {
    "sysfs": {"type": "path", "default": "/sys"},
    "mount_points": {"type": "list", "elements": "str", "default": []},
    "scratch_devices": {"type": "list", "elements": "str", "default": []},
    "cores": {"type": "bool", "default": False},
    "tags": {"type": "list", "elements": "str", "default": []},
    "packages": {"type": "list", "elements": "str", "default": []},
    "apt_question": {"type": "dict"},
    "reuse": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if module.params["apt_question"]:
        return {"apt_answer": apt_trial.ask(module.params["apt_question"]), "status": survey.read_status()}
    sysfs = Path(module.params["sysfs"])
    machine, view, driver_error = survey.read_machine(sysfs)
    stack = stack_survey.read_stack(sysfs, machine, view, module.params["packages"])
    storage = read_storage(sysfs, *(module.params[name] for name in ("mount_points", "scratch_devices", "cores")))
    return {
        "machine": machine,
        "driver_error": driver_error,
        "stack": stack,
        "storage": storage,
        "change_mark": change_mark.read(),
        "holding": declared.still_holding(module, module.params["tags"]),
        "status": survey.read_status(),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
