from __future__ import annotations

DOCUMENTATION = r"""
name: netrc
short_description: The text of Enroot's credentials file
description: An entry for nvcr.io also covers the host that hands out its tokens.
author: The Railyard maintainers (!UNKNOWN)
options:
  _input: {description: Entries of C(enroot_credentials)., type: list, elements: dict, required: true}
  for_users: {description: Take only the entries that are meant for every user., type: bool, default: false}
"""

RETURN = r"""
_value: {description: The file., type: str}
"""

from typing import Any

from ..module_utils.containers import enroot_files
from ..plugin_utils.planning import schema
from ..plugin_utils.variables import plain, specs


def netrc(credentials: Any, for_users: bool = False) -> str:
    entries = schema.normalise("enroot_credentials", plain(credentials), specs()["enroot_credentials"], [])
    return enroot_files.netrc([entry for entry in entries if entry["for_users"] or not for_users])


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"netrc": netrc}
