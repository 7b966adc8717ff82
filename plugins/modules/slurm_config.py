from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_config
short_description: Write the cluster's Slurm configuration and put it in force
description:
  - >-
    Runs on the first controller. Under a lock, it merges the given node records into the stored ones and renders all
    files from the result.
  - A configuration that Slurm rejects, or that would cost jobs, fails the task and leaves the working one in place.
  - A stopped slurmctld is first started on its last good configuration, so that it can be asked about its jobs.
  - New settings are tried on some nodes, and with a small job, while a reservation holds other jobs back.
  - A node whose resources change is drained first. While it has jobs, its change is returned as pending.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode
  - railyard.gpu.internal
options:
  nodes:
    description: The node records of the hosts in this run, from M(railyard.gpu.plan).
    type: list
    elements: dict
    required: true
  settings:
    description: The cluster-wide settings from M(railyard.gpu.plan).
    type: dict
    required: true
  remove:
    description: Nodes to take out of the configuration and the records. They must have no jobs.
    type: list
    elements: str
    default: []
  watch:
    description: Files whose change needs a restart of slurmctld.
    type: list
    elements: str
    default: []
  unit:
    description: slurmctld's drop-in for systemd. It is written only if the configuration is accepted.
    type: dict
    suboptions:
      path:
        description: Where the file goes.
        type: str
        required: true
      content:
        description: The file's text.
        type: str
        required: true
"""

EXAMPLES = r"""
- name: Put the configuration in force
  railyard.gpu.slurm_config:
    nodes: "{{ preflight_plan.nodes }}"
    settings: "{{ preflight_plan.slurm }}"
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["write /etc/slurm/slurm.conf", "reconfigure slurmctld"]
reshaped:
  description: The nodes whose resources differ from their stored records.
  returned: success
  type: list
  elements: str
  sample: ["gpu02"]
files:
  description: The C(path) and C(content) of each file that a standby controller needs. Empty when there is no standby.
  returned: success
  type: list
  elements: dict
  sample: [{"path": "/etc/slurm/gres.conf", "content": "AutoDetect=off\n"}]
checksum:
  description: The SHA-256 of the slurm.conf that is in force.
  returned: success
  type: str
  sample: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
pending:
  description: The changes that wait for jobs to end.
  returned: success
  type: list
  elements: str
  sample: ["the new resources of gpu02 wait until no job runs there"]
"""

import hashlib
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal, some_of
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.records import Node
from ..module_utils.scheduler import choice, gate
from ..module_utils.slurm import config, install, last_good, reconfigure, unit_file
from ..module_utils.slurm.nodes import is_reshaped
from ..module_utils.store import Store

ARGUMENTS = {
    "nodes": {"type": "list", "elements": "dict", "required": True},
    "settings": {"type": "dict", "required": True},
    "remove": {"type": "list", "elements": "str", "default": []},
    "watch": {"type": "list", "elements": "str", "default": []},
    "unit": {
        "type": "dict",
        "options": {"path": {"type": "str", "required": True}, "content": {"type": "str", "required": True}},
    },
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    store, check_mode, leaving = Store(), module.check_mode, module.params["remove"]
    with store.locked(read_only=check_mode):
        sound, damaged = store.sound_and_damaged_nodes()
        stored = {name: node for name, node in sound.items() if name not in leaving}
        updates = {node["name"]: node for node in module.params["nodes"] if node != stored.get(node["name"])}
        in_force = last_good.host_names(install.loaded_files())
        if lost := sorted({*in_force, *damaged} - {*stored, *updates, *leaving}):
            raise Refusal(f"The record of {some_of(lost)} is missing or damaged. Run site.yml with it included.")
        reconfigure.start_if_stopped(module.params["settings"]["controller_address"], changes, check_mode)
        reshaped = [name for name, node in updates.items() if name in stored and is_reshaped(stored[name], node)]
        reshaped = reshaped if reshaped and Unit("slurmctld").active else []
        with gate.kept_idle(choice.for_slurm(), reshaped, check_mode) as busy:
            # A busy node's new resources can wait. Its new address cannot: that machine is about to take its name.
            updates = {n: node for n, node in updates.items() if n not in busy or has_moved(stored[n], node)}
            files = config.render(stored | updates, module.params["settings"])
            new_unit = unit_file.if_outdated(**module.params["unit"]) if module.params["unit"] else None
            reconfigure.apply(files, new_unit, module.params["watch"], changes, check_mode)
        # In this order, the last good configuration never names a host that has no record.
        for name, node in updates.items():
            changes.note(f"record {name}")
            if not check_mode:
                store.save_node(node)
        if not (check_mode or last_good.is_copy_of(files)):
            last_good.save(install.DIRECTORY, files)
        for name in leaving:
            changes.note(f"forget {name}")
            if not check_mode:
                store.forget_node(name)
    for_standbys = files if module.params["settings"]["standbys"] else {}
    return {
        "pending": [f"the new resources of {some_of(busy)} wait until no job runs there"] if busy else [],
        "reshaped": reshaped,
        "checksum": hashlib.sha256(install.loaded_conf().encode()).hexdigest(),
        "files": [{"path": str(install.DIRECTORY / name), "content": text} for name, text in for_standbys.items()],
    }


def has_moved(before: Node, after: Node) -> bool:
    return before["address"] != after["address"]


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
