from __future__ import annotations

DOCUMENTATION = r"""
name: adopted_inventory
short_description: The inventory of a cluster that is to be adopted
version_added: 0.2.0
description: Joins what was read on the controller with the addresses and connection settings that the operator gave.
author: The Railyard maintainers (!UNKNOWN)
positional: groups, hostvars
options:
  _input: {description: The C(cluster) that M(railyard.gpu.slurm_adoption) returned., type: dict, required: true}
  groups: {description: The value of C(groups)., type: dict, required: true}
  hostvars: {description: The value of C(hostvars)., type: dict, required: true}
"""

RETURN = r"""
_value: {description: The text of a YAML inventory., type: str}
"""

from collections.abc import Mapping
from typing import Any

import yaml

from ..plugin_utils.variables import plain

# Never a password.
CONNECTION = (
    *("ansible_user", "ansible_port", "ansible_ssh_private_key_file", "ansible_ssh_common_args"),
    "ansible_python_interpreter",
)


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Ansible would take braces for a template."""
        is_like_template = any(mark in text for mark in ("{{", "{%", "{#"))
        return self.represent_scalar("!unsafe", text) if is_like_template else self.represent_str(text)


Dumper.add_representer(str, Dumper.represent_text)


def adopted_inventory(cluster: Mapping[str, Any], groups: Mapping[str, list[str]], hostvars: Mapping[str, Any]) -> str:
    cluster, first = plain(cluster), plain(groups["slurm_controller"][0])

    def given(host: str, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: plain(hostvars[host][name]) for name in names if host in hostvars and name in hostvars[host]}

    controller, logins = cluster["controller"], plain(groups.get("slurm_login", []))
    hosts = {
        name: cluster["hosts"].get(name, {}) | given(name, ("ansible_host",)) for name in (*cluster["hosts"], *logins)
    }
    hosts[controller] = hosts.get(controller, {}) | {"ansible_host": first} | given(first, ("ansible_host",))
    members = {"slurm_controller": [controller], "slurm_login": [controller if n == first else n for n in logins]}
    if first != controller:
        hosts.pop(first, None)
    children = {group: {"hosts": dict.fromkeys(names)} for group, names in (members | cluster["groups"]).items()}
    inventory = {"all": {"vars": given(first, CONNECTION) | cluster["variables"], "children": children, "hosts": hosts}}
    notes = ["Written by the playbook adopt. From now on it is yours to edit.", "Not carried over:"]
    notes += [f"- {' '.join(line.split())}" for line in cluster["not_carried"]]
    return "".join(f"# {line}\n" for line in notes) + yaml.dump(inventory, Dumper=Dumper, sort_keys=False, width=120)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"adopted_inventory": adopted_inventory}
