from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Says what it would change, without changing it.
    support: full
  diff_mode:
    description: Shows each change, except the content of secrets.
    support: full
"""
