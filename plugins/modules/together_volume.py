from __future__ import annotations

DOCUMENTATION = r"""
module: together_volume
short_description: Create, grow or delete a Together volume that has a life of its own
description:
  - Together knows it as C(railyard-NAME). It never shrinks.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.together]
options:
  name: {description: The volume's name., type: str, required: true}
  state: {description: Whether it exists., type: str, choices: [present, absent], default: present}
  size_tib: {description: Its size., type: int}
  region: {description: Where a new one is made., type: str}
"""

EXAMPLES = r"""
- name: Keep the datasets' volume
  railyard.gpu.together_volume: {name: datasets, size_tib: 4, region: us-central-8}
"""

RETURN = r"""
volume: {description: Together's record., returned: when it exists, type: dict}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers.together import client, volumes

ARGUMENTS = {
    **client.ARGUMENTS,
    "name": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "size_tib": {"type": "int"},
    "region": {"type": "str"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    together = client.Together(module.params)
    name, size, region = (module.params[key] for key in ("name", "size_tib", "region"))
    volume = together.volume(name)
    if module.params["state"] == "absent":
        if volume and volume["status"] != "deleting":
            volumes.remove(together, volume, changes, module.check_mode)
        return {}
    if volume:
        volumes.grow(together, volume, size or volume["size_tib"], changes, module.check_mode)
    elif not (size and region):
        raise Refusal("A new volume needs size_tib and region. Set both.")
    else:
        body = volumes.volume_body(together, name, size, region)
        if not module.check_mode:
            together.once(lambda: together.call("POST", client.VOLUMES, body=body), lambda: together.volume(name))
        changes.note(f"create {body['volume_name']} in {region}", f"{size} TiB of storage")
    return {"volume": together.volume(name)}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
