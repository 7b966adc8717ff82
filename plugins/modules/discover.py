from __future__ import annotations

DOCUMENTATION = r"""
module: discover
short_description: Describe a host
description:
  - Reads the system, processors, GPUs and adapters from sysfs, and asks C(nvidia-smi) for minor numbers.
  - When the host lacks packages of its plan, asks apt whether it could install them.
  - Also checks the host's Railyard variables. It changes nothing, and a host that gives no answer does not fail it.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.read_only, railyard.gpu.internal]
options:
  sysfs:
    description: Where sysfs is. The task takes it from C(preflight_sysfs).
    type: path
    default: /sys
  mount_points:
    description: Paths whose mounts and contents are examined. The task takes them from the storage variables.
    type: list
    elements: str
    default: []
  scratch_devices:
    description: Disks that are examined for use as scratch space. The task takes them from C(scratch_devices).
    type: list
    elements: str
    default: []
  cores:
    description: Whether to list the CPUs of each core. The task asks for that on hosts that mount Weka.
    type: bool
    default: false
  tags:
    description: The run's tags. Only the earlier declarations of M(railyard.gpu.ensure) that have one are checked.
    type: list
    elements: str
    default: []
  generation:
    description:
      - Only the earlier declarations of M(railyard.gpu.ensure) that were made under this digest are checked.
      - The task sets it inside Railyard's own playbooks. Without it, none is checked.
    type: str
    version_added: 0.2.0
  packages:
    description: More packages whose installed versions are returned. The task takes them from C(base_packages).
    type: list
    elements: str
    default: []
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
machine:
  description: The system and the hardware. This part is kept as the node's record.
  returned: when the host answers
  type: dict
  sample: {os: debian, os_version: "13", architecture: x86_64, nvswitches: 4}
status:
  description: What is true now and is not stored, such as the clock, free space, addresses and local ids.
  returned: when the host answers
  type: dict
  sample: {hostname: gpu01, has_systemd: true, slurm_running: false}
stack:
  description: The GPU and RDMA software that the host has.
  returned: when the host answers
  type: dict
  sample: {has_nvidia_smi: true, driver_modules: open, ofed_loaded: false}
storage:
  description: The host's mount points and scratch disks.
  returned: when the host answers
  type: dict
  sample: {in_use: false, has_weka: false, own_units: []}
holding:
  description: The digests of the earlier declarations of M(railyard.gpu.ensure) that would change nothing.
  returned: when the host answers
  type: list
  elements: str
  sample: []
change_mark:
  description: A value that is replaced whenever Railyard changes the host. It is empty before the first change.
  returned: when the host answers
  type: str
  sample: ""
silent:
  description: Why the host could not be reached.
  returned: when the host does not answer
  type: str
  sample: "Failed to connect to the host via ssh: No route to host"
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import apt_trial, change_mark, declared, stack_survey, survey
from ..module_utils.kubernetes import survey as kubernetes_survey
from ..module_utils.module import Changes, run_module
from ..module_utils.munge import keys
from ..module_utils.slurm import pyxis
from ..module_utils.storage.survey import read_storage

ARGUMENTS = {
    "sysfs": {"type": "path", "default": "/sys"},
    "mount_points": {"type": "list", "elements": "str", "default": []},
    "scratch_devices": {"type": "list", "elements": "str", "default": []},
    "cores": {"type": "bool", "default": False},
    "tags": {"type": "list", "elements": "str", "default": []},
    "generation": {"type": "str"},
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
    stack["kubernetes"] = kubernetes_survey.read()
    stack["munge_key_digest"] = keys.installed_digest()
    stack["pyxis"] = pyxis.in_force()
    storage = read_storage(sysfs, *(module.params[name] for name in ("mount_points", "scratch_devices", "cores")))
    return {
        "machine": machine,
        "driver_error": driver_error,
        "stack": stack,
        "storage": storage,
        "change_mark": change_mark.read(),
        "holding": declared.unchanged_declarations(module, module.params["generation"], module.params["tags"]),
        "status": survey.read_status(),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
