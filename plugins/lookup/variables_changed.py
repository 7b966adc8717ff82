from __future__ import annotations

DOCUMENTATION = r"""
name: variables_changed
short_description: Whether Railyard's variables differ from those with which this host was planned
description:
  - Internal to Railyard's roles. A play is planned once, but may give one role its own values, or set some later.
author: The Railyard maintainers (!UNKNOWN)
version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Discover and plan again
  ansible.builtin.include_tasks: check.yml
  when: lookup('railyard.gpu.variables_changed')
"""

RETURN = r"""
_list:
  description: One value, which is true when a variable has changed.
  type: list
  elements: bool
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.variables import Reader


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        known = variables or {}
        return [Reader(self._templar, known).digest() != known["preflight_discovered"]["variables_digest"]]
