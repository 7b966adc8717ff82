from __future__ import annotations

DOCUMENTATION = r"""
module: host_keys
short_description: Learn the SSH keys of newly deployed hosts
description:
  - It waits for each host's SSH, and replaces its lines in the file once for each deployment. No other line changes.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.internal]
options:
  hosts:
    description: The hosts, each with C(name), C(address) and the id of its C(deployment).
    type: list
    elements: dict
    required: true
  path: {description: The file of known hosts that gets the keys., type: path, default: ~/.ssh/known_hosts}
  timeout: {description: The seconds to wait for each host's SSH., type: int, default: 600}
"""

EXAMPLES = r"""
- name: Learn the keys
  railyard.gpu.host_keys: {hosts: "{{ machines.deployed }}"}
"""

RETURN = r"""
changes:
  description: One line for each host whose keys were learnt.
  returned: always
  type: list
  elements: str
  sample: [learn the host key of gpu01 (10.1.0.11)]
silent:
  description: The hosts whose SSH gave no answer.
  returned: success
  type: list
  elements: str
  sample: [gpu07]
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers import host_keys

ARGUMENTS = {
    "hosts": {"type": "list", "elements": "dict", "required": True},
    "path": {"type": "path", "default": "~/.ssh/known_hosts"},
    "timeout": {"type": "int", "default": 600},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    path = Path(module.params["path"])
    words = set(host_keys.read(path).split())
    hosts = [
        host
        for host in module.params["hosts"]
        if host["deployment"] and host_keys.mark(host["deployment"]) not in words
    ]
    if module.check_mode:
        scans = [["unread"] for _ in hosts]
    else:
        with ThreadPoolExecutor(64) as pool:
            scans = list(pool.map(lambda host: host_keys.scan(host["address"], module.params["timeout"]), hosts))
    keys = {}
    for host, lines in zip(hosts, scans, strict=True):
        if lines:
            changes.note(f"learn the host key of {host['name']} ({host['address']})")
            keys[host["address"]] = [f"{line} {host_keys.mark(host['deployment'])}" for line in lines]
    if keys and not module.check_mode:
        host_keys.replace(path, keys)
    return {"silent": [host["name"] for host in hosts if host["address"] not in keys]}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
