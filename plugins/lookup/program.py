from __future__ import annotations

DOCUMENTATION = r"""
name: program
short_description: One of Railyard's programs for hosts, as files for railyard.gpu.ensure
description: The hosts run the same code as the modules and C(railyard inspect) do.
author: The Railyard maintainers (!UNKNOWN)
options:
  _terms:
    description:
      - Its module below C(module_utils), such as V(health.agent).
      - For several programs, a dictionary that has each command's path with its module.
    required: true
  command: {description: The name in C(/usr/local/sbin) of a single program., type: str}
"""

RETURN = r"""
_raw: {description: The files., type: list, elements: dict}
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import bundle


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **options: Any) -> list[Any]:
        self.set_options(direct=options)
        command = self.get_option("command")
        return bundle.files({f"/usr/local/sbin/{command}": terms[0]} if command else terms[0])
