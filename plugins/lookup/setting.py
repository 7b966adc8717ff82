from __future__ import annotations

DOCUMENTATION = r"""
name: setting
short_description: One of Railyard's variables, checked against its argument spec
description: A variable that is empty or not set gives its default, as it does in the plan.
author: The Railyard maintainers (!UNKNOWN)
options:
  _terms: {description: The names of the variables., required: true}
"""

RETURN = r"""
_raw: {description: Their values., type: list, elements: raw}
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils.errors import describe
from ..plugin_utils.variables import Reader


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        reader = Reader(self._templar, variables or {})
        values = [reader.value(name) for name in terms]
        if reader.problems:
            raise AnsibleError("\n".join(describe(reader.problems)))
        return values
