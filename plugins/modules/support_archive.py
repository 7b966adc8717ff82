from __future__ import annotations

DOCUMENTATION = r"""
module: support_archive
short_description: Save a node's evidence as an archive and a summary
description:
  - Runs on the control machine, with the results of M(railyard.gpu.support_evidence).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  host:
    description: The node's name in the inventory.
    type: str
    required: true
  of_node:
    description: The node's own evidence. It is empty if the node could not be asked.
    type: str
    default: ""
  of_controller:
    description: The controller's evidence about the node. It is empty if the controller could not be asked.
    type: str
    default: ""
  directory:
    description: Where both files are saved.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Save the evidence
  railyard.gpu.support_archive:
    host: gpu07
    of_node: "{{ of_node.evidence }}"
    directory: reports
  delegate_to: localhost
"""

RETURN = r"""
lines:
  description: The summary, and the names of both files.
  returned: success
  type: list
  elements: str
  sample: ["Node gpu07, 2026-03-01 08:00:00 UTC"]
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [write reports/support-gpu07-20260301T080000Z.txt]
"""

import re
import time
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.disk import write_atomically
from ..module_utils.explain import evidence, support
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "host": {"type": "str", "required": True},
    "of_node": {"type": "str", "default": ""},
    "of_controller": {"type": "str", "default": ""},
    "directory": {"type": "path", "required": True},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    host, now = module.params["host"], time.time()
    of_node, of_controller = (evidence.unpack(module.params[key]) for key in ("of_node", "of_controller"))
    files = support.contents(host, of_node, of_controller, now)
    name = re.sub(r"[^\w.-]", "_", f"support-{host}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(now))}")
    saved = {f"{name}.tar.gz": support.archive(name, files, now), f"{name}.txt": files["summary.txt"].encode()}
    lines = files["summary.txt"].splitlines()
    for file, data in saved.items():
        path = Path(module.params["directory"], file)
        changes.note(f"write {path}")
        if not module.check_mode:
            write_atomically(path, data)
            lines.append(f"Saved: {path}")
    return {"lines": lines}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
