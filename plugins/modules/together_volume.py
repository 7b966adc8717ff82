from __future__ import annotations

DOCUMENTATION = r"""
module: together_volume
short_description: Create, grow or delete a Together volume that outlives any cluster
description:
  - Together knows the volume as C(railyard-NAME). It never shrinks.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.together]
options:
  name:
    description: The volume's name, in lower case.
    type: str
    required: true
  state:
    description: Whether the volume should exist. V(absent) deletes its data.
    type: str
    choices: [present, absent]
    default: present
  size_tib:
    description: The volume's size in TiB. It is required for a new volume.
    type: int
  region:
    description: The region to make the volume in. It is required for a new volume.
    type: str
"""

EXAMPLES = r"""
- name: Keep the datasets' volume
  railyard.gpu.together_volume: {name: datasets, size_tib: 4, region: us-central-8}
"""

RETURN = r"""
changes:
  description: One line for each change, with what it adds to the bill.
  returned: always
  type: list
  elements: str
  sample: ["create railyard-datasets in us-central-8 (billed: 4 TiB of storage)"]
volume:
  description: Together's record of the volume, or null if it does not exist yet.
  returned: with O(state=present)
  type: dict
  sample: {volume_id: "1", volume_name: railyard-datasets, size_tib: 4, status: available}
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
