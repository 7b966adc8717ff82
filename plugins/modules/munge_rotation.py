from __future__ import annotations

DOCUMENTATION = r"""
module: munge_rotation
short_description: The controller's steps in replacing the munge key
description:
  - Runs on the first controller, for the playbook C(rotate_key).
  - V(begin) chooses the key and returns it, so that task needs C(no_log).
  - V(switch) puts it in force on the controller. If that would cost a job, it gives the attempt up and says why.
  - V(finish) returns the nodes that have the key to service.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  step:
    description: The step of the rotation to take.
    type: str
    choices: [begin, switch, finish]
    required: true
  munge_key:
    description: The new key, in base64. By default it is random.
    type: str
  hosts:
    description: The inventory names of the hosts on which the previous step has succeeded.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Choose the new key
  railyard.gpu.munge_rotation: {step: begin}
  no_log: true
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["choose a new munge key"]
encoded_key:
  description: The new key in base64, with two line breaks after its fourth character.
  returned: from V(begin)
  type: str
  sample: "ZXhh\n\nbXBsZSBrZXkgZXhhbXBsZSBrZXkgZXhhbXBsZSBrZXk="
cluster_id:
  description: The id that every host of the cluster has in C(/etc/railyard/cluster-id).
  returned: from V(begin)
  type: str
  sample: "3f2b8c1e-9d4a-4c0f-8b6e-5a7d2c1f0e9b"
contact_conf:
  description: A minimal slurm.conf with which a host can reach the controller.
  returned: from V(begin)
  type: str
  sample: "SlurmctldHost=ctl(192.0.2.1)\nClusterName=example\n"
pause:
  description: The number of seconds that a host waits between its questions to the controller.
  returned: from V(begin)
  type: float
  sample: 0.3
refusal:
  description: Why the key stays as it is.
  returned: when the rotation is given up
  type: str
  sample: "Some jobs are still starting. Run this again when their prologs have ended."
left_behind:
  description: The hosts that still have the old key.
  returned: from V(finish)
  type: list
  elements: str
  sample: ["gpu07"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.disk import write_atomically
from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, explain, run_module
from ..module_utils.munge import keys, rotation
from ..module_utils.slurm import install
from ..module_utils.store import Store

ARGUMENTS = {
    "step": {"type": "str", "choices": ["begin", "switch", "finish"], "required": True},
    "munge_key": {"type": "str", "no_log": True},
    "hosts": {"type": "list", "elements": "str", "default": []},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    store, step = Store(), module.params["step"]
    with store.locked(read_only=module.check_mode):
        try:
            if step == "begin":
                return begin(store, module.params["munge_key"], changes, module.check_mode)
            if module.check_mode:
                return {"left_behind": []}
            if step == "finish":
                return {"left_behind": rotation.finish(store, set(store.names_of(module.params["hosts"])))}
            rotation.switch(store, set(store.names_of(module.params["hosts"])))
        except (Refusal, OSError) as error:
            if step != "begin" and (step == "finish" or rotation.has_switched(store)):
                raise
            if step == "switch":
                store.new_munge_key_file.unlink(missing_ok=True)
            # Not a failure of the task: no_log would hide its message, and the hosts have yet to be tidied.
            return {"refusal": explain(error)}
    changes.note("put the new munge key in force")
    return {}


def begin(store: Store, declared: str | None, changes: Changes, check_mode: bool) -> dict[str, Any]:
    if (cluster := store.cluster()) is None or not (slurm_conf := install.loaded_conf()):
        raise Refusal("This controller has no cluster. Run site.yml, or the playbook restore, first.")
    key, hosts = rotation.choose_key(store, keys.decode(declared) if declared else None), len(store.nodes())
    changes.note("choose a new munge key")
    if not check_mode:
        write_atomically(store.new_munge_key_file, key)
    return {
        "encoded_key": keys.encode(key),
        "cluster_id": cluster["id"],
        "contact_conf": rotation.contact_conf(slurm_conf),
        "pause": rotation.pause_seconds(hosts),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
