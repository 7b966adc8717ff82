from __future__ import annotations

DOCUMENTATION = r"""
name: members_of
short_description: A host pattern that matches the members of groups, and no host that is named like one
description:
  - A plain group name in a pattern also matches a host of that name, and warns when there is no such group.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: The value of C(groups)., type: dict, required: true}
  names: {description: The groups. By default all those whose hosts Railyard sets up., type: list, elements: str}
"""

RETURN = r"""
_value: {description: The pattern., type: str}
"""

from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils.records import GROUPS


def members_of(groups: Mapping[str, list[str]], names: Collection[str] = GROUPS) -> str:
    # With a subscript, Ansible looks among the groups first.
    return ",".join(f"{name}[0:]" for name in groups if name in names and groups[name]) or "!all"


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"members_of": members_of}
