from __future__ import annotations

DOCUMENTATION = r"""
module: script_trials
short_description: Keep the previous prologs and epilogs until changed ones have worked
version_added: 0.2.0
description:
  - A changed script is on trial until a user's job has passed it on that host.
  - If it fails during the trial, the previous scripts run in its place, and the node is not drained.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  digests:
    description:
      - For each kind of script, such as C(prolog), the SHA-256 digest of the scripts that are about to be installed.
      - A kind whose installed scripts have another digest goes on trial.
    type: dict
    default: {}
  report:
    description: The kinds of script to look at. The task fails if one of them has failed during its trial.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Fail if a changed prolog has failed
  railyard.gpu.script_trials: {report: [prolog]}
"""

RETURN = r"""
on_trial:
  description: The kinds of script in O(digests) that are on trial.
  returned: success
  type: list
  elements: str
  sample: [prolog]
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [keep the previous scripts_prolog until a job has passed the new ones]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.host import script_trials
from ..module_utils.module import Changes, run_module

ARGUMENTS = {"digests": {"type": "dict", "default": {}}, "report": {"type": "list", "elements": "str", "default": []}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    for kind, digest in module.params["digests"].items():
        if script_trials.is_changing(kind, digest):
            changes.note(f"keep the previous scripts_{kind} until a job has passed the new ones")
            if not module.check_mode:
                script_trials.begin(kind)
    for kind in module.params["report"]:
        if failure := script_trials.failure(kind):
            raise Refusal(
                f"In scripts_{kind}, {failure}. The previous scripts ran in its place, and no node was drained. "
                "Correct it, and run site.yml again."
            )
    return {"on_trial": [kind for kind in module.params["digests"] if script_trials.is_on_trial(kind)]}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
