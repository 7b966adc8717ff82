from __future__ import annotations

DOCUMENTATION = r"""
module: upgrade_slurm
short_description: Move this host to another release of Slurm
description:
  - Every step refuses a jump that Slurm does not support. V(check) also asks apt whether the release can be had.
  - V(install) stops the daemons, replaces the packages, and starts slurmdbd, slurmctld, slurmd and sackd in turn.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  step:
    description: >-
      The step of the upgrade to take. V(survey) only says whether the host is behind, and is used in check mode.
    type: str
    choices: [survey, check, install]
    required: true
  release:
    description: The release of Slurm to move to, in quotes, such as V(26.05).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Upgrade Slurm
  railyard.gpu.upgrade_slurm: {step: install, release: "26.05"}
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["start slurmctld"]
due:
  description: One line that names the release if the host was behind it, and otherwise none.
  returned: success
  type: list
  elements: str
  sample: ["Slurm 26.05"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import packages
from ..module_utils.module import Changes, run_module
from ..module_utils.upgrade import slurm

ARGUMENTS = {
    "step": {"type": "str", "choices": ["survey", "check", "install"], "required": True},
    "release": {"type": "str", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    release, step = module.params["release"], "survey" if module.check_mode else module.params["step"]
    names = slurm.behind(release)
    if names and step == "check":
        packages.update_lists()
    wishes = slurm.offered(names, release) if step != "survey" else names
    if step == "install":
        if wishes:
            changes.note(f"install {', '.join(wishes)}")
            slurm.install(wishes)
        for daemon in slurm.stopped():
            changes.note(f"start {daemon}")
            slurm.start(daemon)
    return {"due": [f"Slurm {release}"] if wishes else []}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
