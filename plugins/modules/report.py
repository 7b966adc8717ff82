from __future__ import annotations

DOCUMENTATION = r"""
module: report
short_description: Say where a period's GPU time went
description:
  - Runs on any host that has Slurm's commands, and needs no root. It changes nothing.
  - As root on the first controller, it also reads Railyard's own records of faults.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.read_only
options:
  start:
    description: When the period starts, such as V(2026-03-01) or V(7d). If unset, it starts 30 days before its end.
    type: str
  end:
    description: The first moment that no longer belongs to the period. If unset, it is now.
    type: str
  checkpoint_minutes:
    description: How often jobs are assumed to save their work.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Report on the last week
  railyard.gpu.report:
    start: 7d
  register: week
"""

RETURN = r"""
lines:
  description: The headline, and any gap in the data.
  returned: success
  type: list
  elements: str
  sample: ["80.0% of the GPU time was used, 15.0% idle, 4.0% down, and an estimated 1.0% lost to faults."]
json:
  description: The report as JSON.
  returned: success
  type: str
  sample: '{"format": 1, "cluster": "example"}'
html:
  description: The report as a page.
  returned: success
  type: str
  sample: <!doctype html>
stamp:
  description: The period, for a file's name.
  returned: success
  type: str
  sample: 2026-03-01T0000-to-2026-04-01T0000
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.explain import report, report_page, report_sources
from ..module_utils.module import Changes, run_module

ARGUMENTS = {
    "start": {"type": "str"},
    "end": {"type": "str"},
    "checkpoint_minutes": {"type": "int", "default": report_sources.CHECKPOINT_MINUTES},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    made = report_sources.make_report(**module.params)
    return {
        "lines": [report.headline(made), *made["caveats"]],
        "json": json.dumps(made) + "\n",
        "html": report_page.render(made),
        "stamp": report.stamp(made),
    }


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
