"""Marks a module that only Railyard's roles should call."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - This module is internal to the roles of C(railyard.gpu). Use the roles or the playbooks in place of it.
  - The options and results that it had in version 0.1.0 keep working. Any others may change in any release.
"""
