from __future__ import annotations

DOCUMENTATION = r"""
name: outcome
short_description: How another of Railyard's roles did on this host
description:
  - Internal to Railyard's roles, which never read each other's registered results.
  - A role that has not run counts as finished and unchanged.
author: The Railyard maintainers (!UNKNOWN)
version_added: 0.2.0
options:
  _terms:
    description: The short names of roles whose component declares a C(main_result).
    required: true
"""

EXAMPLES = r"""
- name: Go on only when Docker is there
  ansible.builtin.include_tasks: install.yml
  when: lookup('railyard.gpu.outcome', 'docker').finished
"""

RETURN = r"""
_list:
  description:
    - For each role, C(changed) says whether it changed the host.
    - C(finished) is false when its change waits for an idle node, or was given up.
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.registry import COMPONENTS


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        results = [(variables or {}).get(str(COMPONENTS[role].main_result), {}) for role in terms]
        return [
            {"changed": bool(result.get("changed")), "finished": "pending" not in result and "gave_up" not in result}
            for result in results
        ]
