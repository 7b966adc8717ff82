from __future__ import annotations

DOCUMENTATION = r"""
module: accept
short_description: Run the acceptance test through Slurm
description:
  - Runs on any host that may submit jobs. It holds the idle GPU nodes in one job, and needs only a shell on them.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  options: {description: "The variables of the role C(accept), without their prefix.", type: dict, required: true}
  hosts: {description: Inventory names to test when O(options) names no nodes., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Test the idle nodes
  railyard.gpu.accept:
    options: "{{ accept_options }}"
"""

RETURN = r"""
verdict: {description: "pass, warn, incomplete or fail.", returned: success, type: str}
tested: {description: The count of nodes., returned: success, type: int}
lines: {description: The short form., returned: success, type: list, elements: str}
json: {description: The report., returned: success, type: str}
html: {description: The report as a page., returned: success, type: str}
stamp: {description: "Its time, for a file's name.", returned: success, type: str}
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
