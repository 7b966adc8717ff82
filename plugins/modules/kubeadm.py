from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm
short_description: Create a Kubernetes control plane, join one, or upgrade one
version_added: 0.2.0
description:
  - Runs on the host that is to change. An attempt that was interrupted is cleared away first.
  - It never deletes etcd's data. When it creates a control plane, it loads a snapshot that a restore has staged.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  step:
    description: What to do.
    type: str
    choices: [init, join, upgrade]
    required: true
  version:
    description: The version of kubeadm to run, which the role has downloaded.
    type: str
    required: true
  documents:
    description: kubeadm's configuration, from M(railyard.gpu.plan).
    type: list
    elements: dict
    default: []
  pki:
    description: The cluster's certificates and keys, by file name. A plain node needs only C(ca.crt).
    type: dict
    default: {}
  token:
    description: The token with which to join.
    type: str
  is_first:
    description: Whether this host is the first of the control plane to be upgraded.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Upgrade the first control-plane host
  railyard.gpu.kubeadm: {step: upgrade, version: 1.36.4, is_first: true}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["run kubeadm join"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import change_mark
from ..module_utils.kubernetes import settings
from ..module_utils.kubernetes.kubeadm import Kubeadm
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "step": {"type": "str", "choices": ["init", "join", "upgrade"], "required": True},
    "version": {"type": "str", "required": True},
    "documents": {"type": "list", "elements": "dict", "default": []},
    "pki": {"type": "dict", "default": {}, "no_log": True},
    "token": {"type": "str", "no_log": True},
    "is_first": {"type": "bool", "default": False},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, kubeadm = module.params, Kubeadm(module.params["version"])
    # Another run may have been quicker.
    if params["step"] != "upgrade" and settings.is_joined():
        return {}
    changes.note(f"run kubeadm {params['step']}")
    if module.check_mode:
        return {}
    change_mark.renew()
    if params["step"] == "init":
        kubeadm.init(params["documents"], params["pki"])
    elif params["step"] == "join":
        kubeadm.join(params["documents"][0], params["pki"], params["token"])
    else:
        kubeadm.upgrade_control_plane(params["is_first"])
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
