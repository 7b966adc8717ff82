from __future__ import annotations

DOCUMENTATION = r"""
module: accept
short_description: Run the acceptance test through Slurm
description:
  - Runs on any host that may submit jobs. It holds the idle GPU nodes in one job, and needs only a shell on them.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.not_run
  - railyard.gpu.internal
options:
  options:
    description: The variables of the role C(accept), without their prefix C(accept_).
    type: dict
    required: true
  hosts:
    description: The inventory names of the nodes to test when O(options) names none. An empty list means all GPU nodes.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Test the idle nodes
  railyard.gpu.accept:
    options: "{{ accept_options }}"
"""

RETURN = r"""
verdict:
  description: One of V(pass), V(warn), V(incomplete) and V(fail).
  returned: outside check mode
  type: str
  sample: "pass"
tested:
  description: The number of nodes that were tested.
  returned: outside check mode
  type: int
  sample: 8
lines:
  description: A headline, and one line for each finding.
  returned: outside check mode
  type: list
  elements: str
  sample: ["Acceptance test of 2026-01-05T09:30:00Z: pass. 8 of 8 nodes tested."]
json:
  description: The whole report as JSON text.
  returned: outside check mode
  type: str
  sample: "{\"verdict\": \"pass\", \"failed_nodes\": [], ...}"
html:
  description: The whole report as an HTML page.
  returned: outside check mode
  type: str
  sample: "<!doctype html>..."
stamp:
  description: The time of the test, in a form that suits a file name.
  returned: outside check mode
  type: str
  sample: "2026-01-05T093000Z"
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.acceptance import page, run
from ..module_utils.module import Changes, run_module
from ..module_utils.store import Store

ARGUMENTS = {"options": {"type": "dict", "required": True}, "hosts": {"type": "list", "elements": "str", "default": []}}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if module.check_mode:
        return {"skipped": True}
    options = module.params["options"]
    report = run.accept(options | {"nodes": options["nodes"] or ",".join(Store().names_of(module.params["hosts"]))})
    run.keep(report)
    return {
        "verdict": report["verdict"],
        "tested": len(report["nodes"]),
        "lines": [run.headline(report), *report["findings"]],
        "json": json.dumps(report, indent=1) + "\n",
        "html": page.render(report),
        "stamp": report["time"].replace(":", ""),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
