from __future__ import annotations

DOCUMENTATION = r"""
name: dashboards
short_description: Railyard's Grafana dashboards, as files for railyard.gpu.ensure
description: One each for the cluster, a node, a job, the fabric and storage.
author: The Railyard maintainers (!UNKNOWN)
options:
  _terms: {description: The directory for them., required: true}
"""

RETURN = r"""
_raw: {description: The files., type: list, elements: dict}
"""

import json
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.dashboards import BOARDS, model


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        return [{"path": f"{terms[0]}/{name}.json", "content": json.dumps(model(name), indent=1)} for name in BOARDS]
