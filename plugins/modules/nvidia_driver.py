from __future__ import annotations

DOCUMENTATION = r"""
module: nvidia_driver
short_description: Load a newly installed NVIDIA driver, or say why it cannot be
description:
  - When a kernel module was not built, it fails with the compiler's error and the likely cause.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  branch: {description: The branch that the driver must have., type: int, required: true}
  kernels: {description: The kernels that must have its module., type: list, elements: str, required: true}
  install_error: {description: The error of apt. The task then fails with the best cause that it finds., type: str}
  pin_to: {description: Only pin the driver's packages to the newest version of this one., type: str}
  brings_kernel:
    description: The packages are Ubuntu's signed modules for its newest kernel, which takes the place of O(kernels).
    type: bool
    default: false
  replacing: {description: Only check the build. Another driver may be loaded., type: bool, default: false}
  rebooted: {description: Fail if the driver does not answer., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Load the driver
  railyard.gpu.nvidia_driver: {branch: 580, kernels: [6.8.0-50-generic]}
"""

RETURN = r"""
version: {description: The driver's version. Null when it needs a reboot., returned: success, type: str}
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
    for kernel in [] if params["brings_kernel"] else params["kernels"]:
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
