from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_cluster
short_description: Record that Kubernetes runs, and prepare it for hosts that join
version_added: 0.2.0
description:
  - Runs on the first controller. It waits for an API server, and fails if none answers.
  - From then on, Railyard's programs on this host ask Kubernetes about its nodes.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  servers:
    description: The addresses of the control-plane hosts.
    type: list
    elements: str
    required: true
  with_slurm:
    description: Whether the cluster has Slurm too.
    type: bool
    required: true
  fixed:
    description: The variables that cannot change once the cluster exists.
    type: dict
    required: true
  settings_digest:
    description: A digest of the variables that kubeadm reads only when it creates the cluster.
    type: str
    required: true
  joining_servers:
    description: The address of each control-plane host that is about to join, by name. etcd forgets its earlier self.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Wait for Kubernetes
  railyard.gpu.kubernetes_cluster: {servers: [192.0.2.4], with_slurm: true, fixed: {}, settings_digest: ""}
"""

RETURN = r"""
is_running:
  description: Whether an API server answers. In check mode, one that has yet to be created or restored does not.
  returned: success
  type: bool
  sample: true
"""

import json
from contextlib import suppress
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.disk import write_atomically
from ..module_utils.errors import Refusal
from ..module_utils.hardware.sysfs import read_text
from ..module_utils.kubernetes import control, etcd, places
from ..module_utils.kubernetes.api import Api
from ..module_utils.kubernetes.authority import Authority
from ..module_utils.kubernetes.settings import Access
from ..module_utils.module import Changes, run_module
from ..module_utils.store import Store

ARGUMENTS = {
    "servers": {"type": "list", "elements": "str", "required": True},
    "with_slurm": {"type": "bool", "required": True},
    "fixed": {"type": "dict", "required": True},
    "settings_digest": {"type": "str", "required": True},
    "joining_servers": {"type": "dict", "default": {}},
}
ANSWER_SECONDS = 90


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, authority = module.params, Authority()
    record = authority.record()
    if module.check_mode and not (record and record["is_created"] and places.ACCESS.exists()):
        return {"is_running": False}
    if record is None:
        raise Refusal("Kubernetes has no control plane yet. Run site.yml with its hosts included.")
    try:
        await_answer(authority.api(params["servers"], timeout=10), 0 if module.check_mode else ANSWER_SECONDS)
    except Refusal:
        if not places.ACCESS.exists():
            raise
        return {"is_running": False}  # The other roles go on. The role verify asks again, and fails the run.
    if not record["is_created"]:
        changes.note("record that Kubernetes exists")
        record["is_created"], record["fixed"], record["settings_digest"] = (
            True,
            params["fixed"],
            params["settings_digest"],
        )
        with Store().locked():
            authority.save(record)
    access = json.dumps(Access(format=places.FORMAT, servers=params["servers"], with_slurm=params["with_slurm"]))
    if read_text(places.ACCESS) != access:
        changes.note(f"write {places.ACCESS}")
        if not module.check_mode:
            write_atomically(places.ACCESS, f"{access}\n".encode(), 0o644)
    for name, address in params["joining_servers"].items():
        member = etcd.first_with_quorum([authority.etcd(server) for server in params["servers"] if server != address])
        for member_id in etcd.stale_member_ids(member, name, address):
            changes.note(f"remove the earlier {name} from etcd")
            if not module.check_mode:
                etcd.remove_member(member, member_id)
    return {"is_running": True}


def await_answer(api: Api, seconds: int) -> None:
    def answers() -> bool:
        with suppress(Refusal):
            return bool(api.get(f"{control.NODES}?limit=1"))
        return False

    if not programs.wait_for(answers, seconds, pause=2):
        api.get(f"{control.NODES}?limit=1")  # It says why.


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
