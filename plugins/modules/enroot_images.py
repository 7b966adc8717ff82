from __future__ import annotations

DOCUMENTATION = r"""
module: enroot_images
short_description: Import container images into squashfs files
description:
  - Each image is imported once, and again when its source changes. Two runs that import the same image take turns.
  - An interrupted import leaves the previous file in place, and the next import removes what it left behind.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  directory:
    description: The directory that holds the images, each as C(NAME.sqsh).
    type: path
    required: true
  images:
    description:
      - The images to import. Each has a C(name) for its file and a C(source) such as C(docker://ubuntu:24.04).
      - Each also has C(allow_http), which says whether its registry may be reached without TLS.
    type: list
    elements: dict
    required: true
  netrc:
    description: The credentials for the registries, as the text of a netrc file.
    type: str
    default: ""
  timeout:
    description: The number of seconds that one import may take.
    type: int
    default: 3600
"""

EXAMPLES = r"""
- name: Import an image
  railyard.gpu.enroot_images:
    directory: /shared/containers
    images: [{name: ubuntu, source: "docker://ubuntu:24.04", allow_http: false}]
"""

RETURN = r"""
changes:
  description: One line for each import.
  returned: always
  type: list
  elements: str
  sample: ["import docker://ubuntu:24.04 as /shared/containers/ubuntu.sqsh"]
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
