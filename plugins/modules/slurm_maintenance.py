from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_maintenance
short_description: Announce or cancel a maintenance window
version_added: 0.2.0
description:
  - Runs on the controller. The window is Slurm's reservation C(railyard-maintenance), in which only root runs jobs.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode
  - railyard.gpu.internal
options:
  state:
    description: Whether there is to be a window.
    type: str
    choices: [present, absent]
    required: true
  start:
    description: When the window begins, in the controller's time zone, as V(2027-01-05 09:00) or V(now).
    type: str
  minutes:
    description: How long the window lasts.
    type: int
    default: 240
  text:
    description: What the users' notice says, after the times.
    type: str
"""

EXAMPLES = r"""
- name: Close the cluster for four hours
  railyard.gpu.slurm_maintenance:
    state: present
    start: "2027-01-05 09:00"
"""

RETURN = r"""
lines:
  description: The notice for users, or a line that says that there is no window.
  returned: success
  type: list
  elements: str
  sample: ["Maintenance from Tue 2027-01-05 09:00 UTC to Tue 2027-01-05 13:00 UTC."]
files:
  description: The files that show the notice at login until the window has ended, for M(railyard.gpu.ensure).
  returned: success
  type: list
  elements: dict
  sample: [{"path": "/etc/railyard/maintenance.txt", "state": "absent"}]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import maintenance

ARGUMENTS = {
    "state": {"type": "str", "choices": ["present", "absent"], "required": True},
    "start": {"type": "str"},
    "minutes": {"type": "int", "default": 240},
    "text": {"type": "str"},
}
NOTICE = "/etc/railyard/maintenance.txt"
SHOWS_IT = "/etc/update-motd.d/90-railyard-maintenance"


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if params["state"] == "absent":
        maintenance.cancel(changes, module.check_mode)
        files = [{"path": path, "state": "absent"} for path in (SHOWS_IT, NOTICE)]
        return {"lines": ["No maintenance is announced."], "files": files}
    if not params["start"]:
        raise Refusal('A window needs a start. Set maintenance_start, like "2027-01-05 09:00" or now.')
    start, end = maintenance.announce(params["start"], params["minutes"], changes, module.check_mode)
    notice = maintenance.notice(start, end, params["text"] or "")
    script = f'#!/bin/sh\n[ "$(date +%s)" -ge {end:.0f} ] || cat {NOTICE}\n'
    files = [{"path": NOTICE, "content": notice}, {"path": SHOWS_IT, "content": script, "mode": "0755"}]
    return {"lines": notice.splitlines(), "files": files}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
