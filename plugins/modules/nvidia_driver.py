from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_driver
short_description: Load a newly installed NVIDIA driver, or say why it cannot be loaded
description:
  - When a kernel module was not built, it fails with the compiler's error and the likely cause.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  branch:
    description: The branch that the loaded driver must belong to, such as V(580).
    type: int
    required: true
  kernels:
    description: The kernel releases for which the driver's module must exist, as C(uname -r) prints them.
    type: list
    elements: str
    required: true
  install_error:
    description:
      - The error with which apt failed to install the driver.
      - If set, the task fails, with the cause from the build's log if there is one, and otherwise with this error.
    type: str
  pin_to:
    description:
      - The name of a package. If set, the task only pins the driver's packages to that package's newest version.
    type: str
  brings_kernel:
    description:
      - Whether the packages are Ubuntu's signed modules, which install Ubuntu's newest kernel with them.
      - If so, that kernel is checked in place of O(kernels).
    type: bool
    default: false
    version_added: 0.2.0
  replacing:
    description: Whether another driver may still be loaded. If so, the build is checked and nothing is loaded.
    type: bool
    default: false
  rebooted:
    description: Whether the host has rebooted since the install. If so, a driver that does not answer fails the task.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Load the driver
  railyard.gpu.nvidia_driver: {branch: 580, kernels: [6.8.0-50-generic]}
"""

RETURN = r"""
version:
  description: The version of the driver. Null if it needs a reboot, with O(replacing), and in check mode.
  returned: success
  type: str
  sample: 580.178.04
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [load nvidia]
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.host import nvidia_driver, packages
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "branch": {"type": "int", "required": True},
    "kernels": {"type": "list", "elements": "str", "required": True},
    "install_error": {"type": "str"},
    "pin_to": {"type": "str"},
    "brings_kernel": {"type": "bool", "default": False},
    "replacing": {"type": "bool", "default": False},
    "rebooted": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if params["pin_to"]:
        changes.note(f"pin the driver to the version of {params['pin_to']}")
        return {"version": None if module.check_mode else nvidia_driver.pin_to(params["pin_to"])}
    if not Path("/sys/module/nvidia").exists():
        changes.note("load nvidia")
    if module.check_mode:
        return {"version": None}
    if not params["brings_kernel"]:
        for kernel in params["kernels"]:
            nvidia_driver.check_built(kernel, params["install_error"])
    if params["install_error"]:
        raise Refusal(params["install_error"])
    if params["brings_kernel"]:
        kernel = nvidia_driver.kernel_for_signed_modules()
        if extra := nvidia_driver.missing_extra_modules(kernel):
            changes.note(f"install {', '.join(extra)}")
            packages.install_exactly(extra)
    if params["replacing"]:
        return {"version": None}
    version, reason = nvidia_driver.load(params["branch"])
    if version is None and params["rebooted"]:
        raise Refusal(f"The driver does not answer after a reboot: {reason}. Look for NVRM in `dmesg`.")
    return {"version": version}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
