from __future__ import annotations

DOCUMENTATION = r"""
module: maas_power
short_description: Switch machines on or off through MAAS
description:
  - It asks each BMC for its state, and does not look at Slurm. Drain a node first.
  - It does not switch on an Allocated machine, because MAAS would deploy its default image there.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode, railyard.gpu.api, railyard.gpu.api.maas]
options:
  machines: {description: The host names of the machines., type: list, elements: str, required: true}
  state: {description: Whether the machines should be on or off., type: str, choices: ["on", "off"], required: true}
  soft:
    description:
      - Ask the system to shut down rather than cut the power.
      - MAAS can do that only through IPMI, so any other machine is refused unless this is V(false).
    type: bool
    default: true
  timeout: {description: The seconds to wait for each machine to reach the state., type: int, default: 600}
"""

EXAMPLES = r"""
- name: Switch a node off
  railyard.gpu.maas_power: {machines: [gpu07], state: "off"}
"""

RETURN = r"""
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: ["gpu07: power off"]
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.module import Changes, run_module
from ..module_utils.providers.maas import client
from ..module_utils.providers.maas.records import Machine, Status

ARGUMENTS = {
    **client.ARGUMENTS,
    "machines": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "choices": ["on", "off"], "required": True},
    "soft": {"type": "bool", "default": True},
    "timeout": {"type": "int", "default": 600},
}


def require_safe(machine: Machine, state: str, soft: bool) -> None:
    if machine["locked"]:
        raise Refusal("it is locked. Unlock it in MAAS.")
    if state == "on" and machine["status"] == Status.ALLOCATED:
        raise Refusal("it is Allocated, so MAAS would install its default image. Deploy it with provision.")
    if state == "on" and not machine["owner"]:
        cause = f"it is {machine['status_name']} and has no owner, so MAAS will not switch it on"
        raise Refusal(f"{cause}. Deploy it with provision.")
    if state == "off" and soft and machine["power_type"] != "ipmi":
        cause = f"MAAS cannot ask for a shutdown through {machine['power_type']}, and would cut the power"
        raise Refusal(f"{cause}. Shut the system down from within, or set soft: false.")


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    maas, state, soft = client.Maas(module.params), module.params["state"], module.params["soft"]
    form = {"stop_mode": "soft"} if state == "off" and soft else {}

    def switch(machine: Machine) -> str | None:
        def is_there() -> bool:
            return bool(maas.power_state(machine) == state)

        try:
            if not is_there():
                require_safe(machine, state, soft)
                if not module.check_mode:
                    maas.act(machine, f"power_{state}", form, repeatable=True)
                changes.note(f"{machine['hostname']}: power {state}")
                if not module.check_mode:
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
