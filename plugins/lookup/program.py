from __future__ import annotations

DOCUMENTATION = r"""
name: program
short_description: One of Railyard's programs for hosts, as files for railyard.gpu.ensure
description: The hosts run the same code as the modules and C(railyard inspect) do.
author: The Railyard maintainers (!UNKNOWN)
options:
  _terms: {description: "Its module below C(module_utils), such as V(health.agent).", required: true}
  command: {description: Its name in C(/usr/local/sbin)., type: str, required: true}
"""

RETURN = r"""
_raw: {description: The files., type: list, elements: dict}
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import bundle


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        self.set_options(direct=options)
        return bundle.files(terms[0], self.get_option("command"))
