from __future__ import annotations

DOCUMENTATION = r"""
name: terraform
short_description: The hosts that an output of Terraform or OpenTofu lists
version_added: 0.2.0
description:
  - It runs C(tofu output -json) or C(terraform output -json), which reads the state and changes no machine.
  - The output is an object with C(version = 1) and C(hosts), a map from each host's name to its fields.
  - A host needs C(address) and C(roles). It can have C(user), C(port), C(id), C(gpu_model), C(gpu_count),
    C(placement), C(spot), C(groups) and C(variables).
  - No other output is used, and an output that is marked sensitive is refused.
  - The inventory file's name must end in C(terraform.yml).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [constructed, inventory_cache]
options:
  project_dir:
    description: The folder of the root module's C(.tf) files, as a path from the inventory file.
    type: str
    default: .
  output:
    description: The name of the output that lists the hosts.
    type: str
    default: railyard
  program:
    description:
      - The program to run, as a name on E(PATH) or a path from the inventory file.
      - By default it is C(tofu) if that is installed, and otherwise C(terraform).
    type: str
  workspace:
    description: The workspace to read. By default it is E(TF_WORKSPACE), or else the one that is selected.
    type: str
  timeout:
    description: The seconds to wait for the program.
    type: int
    default: 120
  file:
    description:
      - A file with all that C(tofu output -json) printed, as a path from the inventory file.
      - With it no program is run, and O(project_dir), O(program), O(workspace) and O(timeout) have no effect.
    type: str
"""

EXAMPLES = r"""
plugin: railyard.gpu.terraform
project_dir: ../infrastructure
workspace: production
"""

from ..module_utils.providers import http
from ..module_utils.providers.terraform import inventory
from ..plugin_utils.inventory import Source


class InventoryModule(Source):
    NAME = "railyard.gpu.terraform"
    CONNECTION = {"workspace": http.from_environment("TF_WORKSPACE")}  # noqa: RUF012 - a ClassVar of Source
    fetch = staticmethod(inventory.fetch)
