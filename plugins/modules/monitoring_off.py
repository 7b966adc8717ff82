from __future__ import annotations

DOCUMENTATION = r"""
module: monitoring_off
short_description: Stop parts of the monitoring, and remove their Slurm hooks
version_added: 0.2.0
description:
  - Acts only on parts that Railyard set up on this host. Packages, metrics, dashboards and collected logs stay.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  parts:
    description: The parts of the monitoring to turn off. If unset, all are turned off.
    type: list
    elements: str
    choices:
      [dcgm_exporter, slurm_metrics, node_exporter, grafana, grafana_repository, prometheus, logs, log_rotation]
  machine_id:
    description:
      - The content of C(/etc/machine-id) on the host that is meant. On a host with another id, nothing is changed.
      - This protects a machine that has since been given the same name or address.
    type: str
"""

EXAMPLES = r"""
- name: Stop forwarding the logs
  railyard.gpu.monitoring_off:
    parts: [logs]
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [stop prometheus, disable prometheus]
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.hardware.sysfs import read_text
from ..module_utils.host import monitoring_parts
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "parts": {"type": "list", "elements": "str", "choices": list(monitoring_parts.PARTS)},
    "machine_id": {"type": "str"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    parts = module.params["parts"]
    if module.params["machine_id"] in (None, read_text(Path("/etc/machine-id"))):
        monitoring_parts.turn_off(list(monitoring_parts.PARTS) if parts is None else parts, changes, module.check_mode)
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
