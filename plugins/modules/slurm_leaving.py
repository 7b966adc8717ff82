from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_leaving
short_description: Find the nodes that are to be removed
description:
  - Runs on the first controller, and changes nothing. It refuses an unknown name, and a controller.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.read_only
  - railyard.gpu.internal
options:
  control_plane:
    description: The hosts of Kubernetes's control plane, which cannot be removed.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  names:
    description: The nodes to remove, as host names or as Slurm host lists such as C(gpu[03-04]).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Find the nodes
  railyard.gpu.slurm_leaving: {names: ["gpu[03-04]"]}
"""

RETURN = r"""
nodes:
  description: A mapping from each node's name in Slurm to its name in the inventory.
  returned: success
  type: dict
  sample: {"gpu03": "gpu03.example.com"}
export_files:
  description: The nodes' files on the NFS server, as entries that make M(railyard.gpu.ensure) remove them.
  returned: success
  type: list
  elements: dict
  sample: [{"path": "/etc/exports.d/railyard-gpu03.exports", "state": "absent"}]
repair_files:
  description: The nodes' files of the repair service, as entries that make M(railyard.gpu.ensure) remove them.
  returned: success
  type: list
  elements: dict
  sample: [{"path": "/etc/railyard/repair-nodes/gpu03.json", "state": "absent"}]
  version_added: 0.2.0
target_files:
  description: The nodes' files on the monitoring host, as entries that make M(railyard.gpu.ensure) remove them.
  returned: success
  type: list
  elements: dict
  sample: [{"path": "/etc/prometheus/railyard-targets/gpu03.json", "state": "absent"}]
"""

import re
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal, some_of
from ..module_utils.module import Changes, run_module
from ..module_utils.records import EXPORT_FILE, TARGET_FILE
from ..module_utils.repair.settings import TARGETS
from ..module_utils.slurm import commands, hostlist, install, last_good
from ..module_utils.store import Store

ARGUMENTS = {
    "names": {"type": "list", "elements": "str", "required": True},
    "control_plane": {"type": "list", "elements": "str", "default": []},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    # Ansible splits gpu[1,3] at its comma, and this joins it again.
    if not (listed := ",".join(name.strip() for name in module.params["names"] if name.strip())):
        raise Refusal("No node is named. Name some, as in -e remove_nodes_names=gpu[03-04].")
    store = Store()
    stored, damaged = store.sound_and_damaged_nodes()
    known = {*stored, *damaged, *last_good.host_names(install.loaded_files())}
    names = store.names_of(commands.host_names(listed) if install.has_run() else expand(listed))
    if strangers := [name for name in names if name not in known] or ([] if names else [listed]):
        raise Refusal(f"The cluster has no node {some_of(strangers)}. Nothing was changed: correct the names.")
    if controllers := [name for name in names if name in stored and "slurm_controller" in stored[name]["groups"]]:
        raise Refusal(f"{controllers[0]} is a controller. Move a standby to slurm_login, and run site.yml first.")
    if kept := sorted(set(names).intersection(store.names_of(module.params["control_plane"]))):
        raise Refusal(f"{kept[0]} is in Kubernetes's control plane, which cannot shrink. Give a new machine its name.")
    return {
        "nodes": {name: stored[name]["inventory_name"] if name in stored else name for name in names},
        "export_files": [{"path": EXPORT_FILE.format(name), "state": "absent"} for name in names],
        "repair_files": [{"path": f"{TARGETS}/{name}.json", "state": "absent"} for name in names],
        "target_files": [{"path": TARGET_FILE.format(name), "state": "absent"} for name in names],
    }


def expand(listed: str) -> list[str]:
    """For a cluster that has no Slurm to do it."""
    if re.search(r"\][^,]*\[|-\d{6,}[,\]]", listed):
        raise Refusal("A name can have one range, of up to five digits. Write it like gpu[03-04].")
    return hostlist.expand(listed)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
