from __future__ import annotations

DOCUMENTATION = r"""
module: enroot_images
short_description: Import container images into squash files
description:
  - Each is imported once, and again when its source changes. Imports that overlap take turns.
  - An interrupted import leaves the previous file, and the next one clears up after it.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  directory: {description: Where the files are kept., type: path, required: true}
  images: {description: "Each with C(name), C(source) and C(allow_http).", type: list, elements: dict, required: true}
  netrc: {description: The registries' credentials., type: str, default: ""}
  timeout: {description: Seconds for each import., type: int, default: 3600}
"""

EXAMPLES = r"""
- name: Import an image
  railyard.gpu.enroot_images:
    directory: /shared/containers
    images: [{name: ubuntu, source: "docker://ubuntu:24.04", allow_http: false}]
"""

RETURN = r"""
changes: {description: One line for each import., returned: always, type: list, elements: str}
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.containers.images import ensure_image
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "directory": {"type": "path", "required": True},
    "images": {"type": "list", "elements": "dict", "required": True},
    "netrc": {"type": "str", "default": "", "no_log": True},
    "timeout": {"type": "int", "default": 3600},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    for image in params["images"]:
        ensure_image(Path(params["directory"]), image, params["netrc"], params["timeout"], changes, module.check_mode)
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
