from __future__ import annotations

DOCUMENTATION = r"""
module: maas_tag
short_description: Put a MAAS tag on machines, or take it off
description:
  - The tag is created if need be. Other machines keep it. MAAS lets only an administrator change tags.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.maas]
options:
  name: {description: "The name of the tag, in letters, digits, hyphens and underscores.", type: str, required: true}
  machines: {description: The host names of the machines., type: list, elements: str, required: true}
  state: {description: Whether the machines have the tag., type: str, choices: [present, absent], default: present}
  kernel_arguments:
    description:
      - The kernel arguments that every machine with the tag gets when it is next deployed.
      - An empty text removes them. Without this option they stay as they are.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Make a machine a login node
  railyard.gpu.maas_tag: {name: railyard-login, machines: [login01]}
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: ["login01: add the tag railyard-login"]
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.module import Changes, run_module
from ..module_utils.providers.maas import client, tags

ARGUMENTS = {
    **client.ARGUMENTS,
    "name": {"type": "str", "required": True},
    "machines": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "kernel_arguments": {"type": "str"},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    maas, tag, wanted = client.Maas(module.params), module.params["name"], module.params["state"] == "present"
    machines = [machine for machine in maas.named(module.params["machines"]) if (tag in machine["tag_names"]) != wanted]
    arguments, known = module.params["kernel_arguments"] if wanted else None, tags.find(maas, tag)
    sets_arguments = arguments not in (None, (known or {}).get("kernel_opts") or "")
    if not module.check_mode and (machines or sets_arguments):
        tags.ensure(maas, tag, arguments)
    if sets_arguments:
        changes.note(f"set the kernel arguments of the tag {tag} to {arguments or 'none'}")
    if machines and not module.check_mode:
        form = {"add" if wanted else "remove": [machine["system_id"] for machine in machines]}
        maas.call("POST", f"tags/{tag}/", {"op": "update_nodes"}, form=form, repeatable=True)
    for machine in machines:
        changes.note(f"{machine['hostname']}: {'add' if wanted else 'remove'} the tag {tag}")
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
