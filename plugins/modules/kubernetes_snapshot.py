from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_snapshot
short_description: Ask whether a control-plane host has etcd's data, or give it that of a backup
version_added: 0.2.0
description:
  - Runs on a control-plane host. The next run of kubeadm there loads the staged snapshot.
  - It refuses to stage one on a host that has data.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  archive:
    description: The path of a backup on this host. Without it, the module only asks.
    type: path
"""

EXAMPLES = r"""
- name: Ask whether the control plane is lost
  railyard.gpu.kubernetes_snapshot:
"""

RETURN = r"""
has_data:
  description: Whether etcd has a database on this host.
  returned: success
  type: bool
  sample: false
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.backup import kubernetes_data
from ..module_utils.kubernetes import survey
from ..module_utils.module import Changes, run_module

ARGUMENTS = {"archive": {"type": "path"}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if module.params["archive"]:
        changes.note("stage the backup's snapshot of etcd")
        if not module.check_mode:
            kubernetes_data.stage_snapshot(Path(module.params["archive"]))
    return {"has_data": survey.has_etcd_data()}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
