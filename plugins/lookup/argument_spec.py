from __future__ import annotations

DOCUMENTATION = r"""
name: argument_spec
short_description: A role's variables, for Ansible's own check of them
description:
  - Internal to those of Railyard's roles whose variables preflight does not check.
  - The defaults are left out, because Ansible refuses an empty variable that has one.
author: The Railyard maintainers (!UNKNOWN)
version_added: 0.2.0
options:
  _terms:
    description: The short names of roles.
    required: true
"""

EXAMPLES = r"""
- name: Check the variables
  ansible.builtin.validate_argument_spec:
    argument_spec: "{{ lookup('railyard.gpu.argument_spec', 'backup') }}"
"""

RETURN = r"""
_list:
  description: For each role, its options by name.
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.variables import specs_by_role


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        return [{name: spec | {"default": None} for name, spec in specs_by_role()[role].items()} for role in terms]
