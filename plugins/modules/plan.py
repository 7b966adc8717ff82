from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Decide everything that a run will do
description:
  - Reads the controller's records, and combines them with what M(railyard.gpu.discover) registered as
    C(preflight_discovered). Run it once, delegated to the first controller.
  - For hosts in no cluster, in a play whose roles need none, it reads no records and plans each host by itself.
  - Fails with every problem at once when one of them concerns the whole cluster. It changes nothing.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.read_only, railyard.gpu.internal]
options:
  munge_key:
    description: A key to compare with the stored one, in base64. The task takes it from C(munge_key).
    type: str
  strict:
    description: Whether the task fails when a host of this batch is left out, instead of going on without it.
    type: bool
    default: false
  second_pass:
    description: Whether drivers are loaded by now. If nothing was learnt since the first plan, that one is returned.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Plan the cluster
  railyard.gpu.plan:
  run_once: true
  delegate_to: "{{ groups.slurm_controller | first }}"
  register: preflight_plan
"""

RETURN = r"""
host_plans:
  description: By host and role, the plan that the role reads. It is null where the role has nothing to do.
  returned: success
  type: dict
  sample: {gpu01: {cuda: {packages: [cuda-toolkit-13-0], home: /usr/local/cuda-13.0}, docker: null}}
  version_added: 0.2.0
cluster_plans:
  description: By role, the part of its plan that is the same for every host.
  returned: success
  type: dict
  sample: {munge: {cluster_name: railyard}}
  version_added: 0.2.0
alone:
  description: Whether the hosts were planned as being in no cluster.
  returned: success
  type: bool
  sample: false
  version_added: 0.2.0
hosts:
  description: The same decisions as RV(host_plans), under the keys of version 0.1.0.
  returned: in a cluster
  type: dict
  sample: {gpu01: {name: gpu01, duties: [compute]}}
skipped_hosts:
  description: The reason for each host that is left out.
  returned: success
  type: dict
  sample: {gpu02: It has 7 of 8 GPUs (an HGX H100 board has 8)}
notices:
  description: Warnings, each with its remedy.
  returned: success
  type: list
  elements: str
  sample: ["gpu01: Pyxis's source is fetched without a checksum. Set pyxis_sha256."]
"""

import base64
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.host import survey
from ..module_utils.kubernetes.authority import Authority
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import access, last_good
from ..module_utils.store import LIVE_MUNGE_KEY, MUNGE_KEY_BYTES, Store

ARGUMENTS = {
    "munge_key": {"type": "str", "no_log": True},
    "second_pass": {"type": "bool", "default": False},
    "strict": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    """The controller's half: the action plugin of the same name plans with what this returns."""
    store, status = Store(), survey.read_status()
    # Before the records: a run that adds a host writes its record first.
    hosts_in_force = last_good.host_names(last_good.read())
    nodes, damaged = store.sound_and_damaged_nodes()
    faults, cluster, key, kubernetes = [], None, None, None
    try:
        cluster = store.cluster()
        key = store.munge_key()
        if cluster and status["cluster_id"] and not key:
            raise Refusal(f"{store.munge_key_file} is missing. {store.munge_key_remedy()}")
        if key and not cluster:
            raise Refusal(f"{store.cluster_file} is missing. {store.cluster_remedy()}")
        if key and cluster and status["cluster_id"] == cluster["id"]:
            check_against_live_key(store, key)
        kubernetes = Authority().summary()
    except Refusal as error:
        faults.append(str(error))
    declared = module.params["munge_key"]
    return {
        "cluster": cluster,
        "nodes": nodes,
        "has_munge_key": key is not None,
        "munge_key_differs": bool(key and declared and key != base64.b64decode(declared)),
        "restoring": store.restoring.exists(),
        "faults": faults,
        "lost_records": sorted({*hosts_in_force, *damaged} - set(nodes)),
        "rotating_key": store.new_munge_key_file.exists(),
        "status": status,
        "access": access.read(),
        "kubernetes": kubernetes,
    }


def check_against_live_key(store: Store, key: bytes) -> None:
    """A key that was cut short can still have a valid length, so only a second copy shows the damage."""
    live = LIVE_MUNGE_KEY.read_bytes() if LIVE_MUNGE_KEY.exists() else b""
    if len(live) not in MUNGE_KEY_BYTES or live == key:
        return
    if store.new_munge_key_file.exists():
        raise Refusal("The munge key was being replaced when that was cut off. Run the playbook rotate_key again.")
    raise Refusal(
        f"{store.munge_key_file} and {LIVE_MUNGE_KEY} differ, so one of them is damaged. "
        f"Compare their `sha256sum` with that of a node's {LIVE_MUNGE_KEY}. If the first is wrong, run "
        f"`install -D -m 600 {LIVE_MUNGE_KEY} {store.munge_key_file}` on the controller; if the second, delete it."
    )


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
