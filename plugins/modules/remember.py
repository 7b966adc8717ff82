from __future__ import annotations

DOCUMENTATION = r"""
module: remember
short_description: Store the cluster's identity, user ids and munge key on the controller
description:
  - Runs on the first controller. It never replaces the identity, an id or the key.
  - It makes C(/var/lib/railyard) readable by root alone, and keeps a spare copy of C(cluster.json) in C(/etc/railyard).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  cluster_name:
    description: The name to give the cluster, if the controller has no record of one yet.
    type: str
    required: true
  users:
    description: The users whose ids are stored. Each has C(name), C(uid) and C(gid).
    type: list
    elements: dict
    default: []
  groups:
    description: The groups whose ids are stored. Each has C(name) and C(gid).
    type: list
    elements: dict
    default: []
  nodes:
    description: Node records to store, in a cluster without Slurm. They replace the earlier ones.
    type: list
    elements: dict
    default: []
    version_added: 0.2.0
  forget:
    description: The nodes whose records are deleted, in a cluster without Slurm.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  munge:
    description: Whether to return the munge key, after storing one if there is none. Such a task needs C(no_log).
    type: bool
    default: false
  munge_key:
    description: The munge key to store if the cluster has none, in base64. If unset, a random key is stored.
    type: str
"""

EXAMPLES = r"""
- name: Fetch the cluster's munge key
  railyard.gpu.remember: {cluster_name: example, munge: true}
  no_log: true
"""

RETURN = r"""
cluster_id:
  description: A random id that tells this cluster from others.
  returned: success
  type: str
  sample: 3f2b8c1e-7a54-4d09-9c6e-51b0d2e8a7f4
encoded_key:
  description: The munge key in base64.
  returned: with O(munge)
  type: str
  sample: ZXhhbXBsZQ...
key_digest:
  description: The SHA-256 of the munge key.
  returned: with O(munge)
  type: str
  sample: 50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [create the record of cluster training, store a munge key]
"""

import base64
import os
import secrets
import uuid
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.disk import write_atomically
from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.munge import keys
from ..module_utils.records import NEWEST_DEFAULTS, RECORD_FORMAT, Cluster, Node
from ..module_utils.store import SPARE_CLUSTER, Store

ARGUMENTS = {
    "cluster_name": {"type": "str", "required": True},
    "users": {"type": "list", "elements": "dict", "default": []},
    "groups": {"type": "list", "elements": "dict", "default": []},
    "nodes": {"type": "list", "elements": "dict", "default": []},
    "forget": {"type": "list", "elements": "str", "default": []},
    "munge": {"type": "bool", "default": False},
    "munge_key": {"type": "str", "no_log": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    store, params = Store(), module.params
    with store.locked(read_only=module.check_mode):
        stored = store.cluster()
        cluster = stored or Cluster(
            format=RECORD_FORMAT,
            defaults=NEWEST_DEFAULTS,
            id=str(uuid.uuid4()),
            name=params["cluster_name"],
            user_ids={},
            group_ids={},
        )
        if not stored:
            changes.note(f"create the record of cluster {cluster['name']}")
        add_ids(cluster["user_ids"], {user["name"]: [user["uid"], user["gid"]] for user in params["users"]}, changes)
        add_ids(cluster["group_ids"], {group["name"]: group["gid"] for group in params["groups"]}, changes)
        if changes.done and not module.check_mode:
            store.save_cluster(cluster)
        protect(store, changes, module.check_mode)
        update_nodes(store, params["nodes"], params["forget"], changes, module.check_mode)
        if not params["munge"]:
            return {"cluster_id": cluster["id"]}
        key = store.munge_key()
        if key is None:
            key = base64.b64decode(params["munge_key"]) if params["munge_key"] else secrets.token_bytes(128)
            changes.note("store a munge key")
            if not module.check_mode:
                store.save_munge_key(key)
    return {"cluster_id": cluster["id"], "encoded_key": keys.encode(key), "key_digest": keys.digest(key)}


def update_nodes(store: Store, nodes: list[Node], leaving: list[str], changes: Changes, check_mode: bool) -> None:
    stored = store.sound_and_damaged_nodes()[0] if nodes else {}
    for node in nodes:
        if node != stored.get(node["name"]):
            changes.note(f"record {node['name']}")
            if not check_mode:
                store.save_node(node)
    for name in leaving:
        changes.note(f"forget {name}")
        if not check_mode:
            store.forget_node(name)


def protect(store: Store, changes: Changes, check_mode: bool) -> None:
    for path, mode in store.exposed().items():
        changes.note(f"set {path} to root:root {mode:04o}")
        if not check_mode:
            os.chown(path, 0, 0)
            path.chmod(mode)
    record = store.cluster_file.read_bytes() if store.cluster_file.exists() else None
    if record and not (SPARE_CLUSTER.exists() and SPARE_CLUSTER.read_bytes() == record):
        changes.note(f"copy {store.cluster_file} to {SPARE_CLUSTER}")
        if not check_mode:
            SPARE_CLUSTER.parent.mkdir(mode=0o755, exist_ok=True)
            write_atomically(SPARE_CLUSTER, record)


def add_ids(stored: dict[str, Any], wanted: dict[str, Any], changes: Changes) -> None:
    for name, ids in wanted.items():
        if name not in stored and ids not in stored.values():
            stored[name] = ids
            changes.note(f"store the ids {ids} for {name}")
        elif stored.get(name) != ids:
            raise Refusal(f"Another run has just given out the ids {ids}, or others to {name}. Run site.yml again.")


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
