from __future__ import annotations

DOCUMENTATION = r"""
module: maas_tag
short_description: Put a MAAS tag on machines, or take it off
description:
  - The tag is created if need be. Other machines keep it.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.maas]
options:
  name: {description: The tag., type: str, required: true}
  machines: {description: Their host names., type: list, elements: str, required: true}
  state: {description: Whether they have it., type: str, choices: [present, absent], default: present}
"""

EXAMPLES = r"""
- name: Make a machine a login node
  railyard.gpu.maas_tag: {name: railyard-login, machines: [login01]}
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers.http import Rejected
from ..module_utils.providers.maas import client

ARGUMENTS = {
    **client.ARGUMENTS,
    "name": {"type": "str", "required": True},
    "machines": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    maas, tag, wanted = client.Maas(module.params), module.params["name"], module.params["state"] == "present"
    machines = [machine for machine in maas.named(module.params["machines"]) if (tag in machine["tag_names"]) != wanted]
    for machine in machines:
        changes.note(f"{machine['hostname']}: {'add' if wanted else 'remove'} the tag {tag}")

    def exists() -> bool:
        return any(known["name"] == tag for known in maas.listing(maas.get("tags/")))

    if machines and not module.check_mode:
        if not exists():
            try:
                maas.call("POST", "tags/", form={"name": tag}, repeatable=True)
            except Rejected:
                # A name is taken only once, so this also follows an attempt whose reply was lost.
                if not exists():
                    raise
        form = {"add" if wanted else "remove": [machine["system_id"] for machine in machines]}
        maas.call("POST", f"tags/{tag}/", {"op": "update_nodes"}, form=form, repeatable=True)
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
