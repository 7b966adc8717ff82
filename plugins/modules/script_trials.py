from __future__ import annotations

DOCUMENTATION = r"""
module: script_trials
short_description: Put changed prologs and epilogs on trial, and report those that failed
description:
  - Until a user's job has passed the new scripts on a host, a failure there falls back on the previous ones.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  digests: {description: For each kind the digest of the scripts to be installed., type: dict, default: {}}
  report: {description: The kinds whose failure fails this task., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: See how the new prologs did
  railyard.gpu.script_trials: {report: [prolog]}
"""

RETURN = r"""
on_trial: {description: The kinds of O(digests) that are on trial., returned: success, type: list, elements: str}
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
