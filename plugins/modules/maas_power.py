from __future__ import annotations

DOCUMENTATION = r"""
module: maas_power
short_description: Switch machines on or off through MAAS
description:
  - It asks each BMC for its state, and does not look at Slurm. Drain a node first.
author: The Railyard maintainers
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.maas]
options:
  machines: {description: Their host names., type: list, elements: str, required: true}
  state: {description: The power., type: str, choices: ["on", "off"], required: true}
  soft: {description: Ask the system to shut down rather than cut the power., type: bool, default: true}
  timeout: {description: The seconds to wait for each., type: int, default: 600}
"""

EXAMPLES = r"""
- name: Switch a node off
  railyard.gpu.maas_power: {machines: [gpu07], state: "off"}
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers.maas import client

ARGUMENTS = {
    **client.ARGUMENTS,
    "machines": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "choices": ["on", "off"], "required": True},
    "soft": {"type": "bool", "default": True},
    "timeout": {"type": "int", "default": 600},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    maas, state = client.Maas(module.params), module.params["state"]
    form = {"stop_mode": "soft"} if state == "off" and module.params["soft"] else {}

    def switch(machine: client.Machine) -> str | None:
        def is_there() -> bool:
            return bool(maas.get(f"machines/{machine['system_id']}/", {"op": "query_power_state"})["state"] == state)

        try:
            if not is_there():
                changes.note(f"{machine['hostname']}: power {state}")
                if not module.check_mode:
                    maas.act(machine, f"power_{state}", form, repeatable=True)
                    maas.wait(is_there, module.params["timeout"], f"it is not {state}")
        except Refusal as error:
            return f"{machine['hostname']}: {error}"
        return None

    with ThreadPoolExecutor(8) as pool:
        if failures := list(filter(None, pool.map(switch, maas.named(module.params["machines"])))):
            raise Refusal("\n".join(failures))
    return {}


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
