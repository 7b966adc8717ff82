from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.errors import Refusal
from ..plugin_utils.polling import poll

MODULES = {"maas": "maas_machines", "together": "together_cluster", "gcp": "gcp_cluster", "tir": "tir_cluster"}
REMOVALS = {"maas": (), "together": ("delete_volumes",), "gcp": ("delete_volumes", "delete_reservations"), "tir": ()}
SET_BY_THE_PLAYBOOKS = ("cluster", "state", "delete_volumes", "delete_reservations")


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        try:
            provider, options = self._choose(variables)
            arguments = self._arguments(provider, options, variables)
        except Refusal as error:
            return {"failed": True, "msg": str(error)}
        module = f"railyard.gpu.{MODULES[provider]}"
        arguments = {key: value for key, value in arguments.items() if value is not None}
        if provider == "maas":
            return poll(lambda own: self._execute_module(module, own, task_vars=variables), arguments)
        return dict(self._execute_module(module, arguments, task_vars=variables))

    def _choose(self, variables: dict[str, Any]) -> tuple[str, Mapping[str, Any]]:
        given = {name: self._templar.template(variables.get(f"provision_{name}")) for name in MODULES}
        chosen = {name: options for name, options in given.items() if options}
        if len(chosen) != 1:
            names = ", ".join(f"provision_{name}" for name in MODULES)
            raise Refusal(f"{len(chosen)} providers are set. Set exactly one of {names}, in group_vars/all.")
        ((provider, options),) = chosen.items()
        unwanted = set(SET_BY_THE_PLAYBOOKS).intersection(options)
        # MAAS's state also says how far to go short of deploying.
        if provider == "maas" and options.get("state") != "released":
            unwanted.discard("state")
        if unwanted:
            raise Refusal(f"provision_{provider} cannot set {', '.join(sorted(unwanted))}. The playbooks do.")
        return provider, options

    def _arguments(self, provider: str, options: Mapping[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        task = self._task.args
        arguments, is_removal = {**options, "cluster": task["cluster"]}, task.get("state") == "absent"
        if provider != "maas":
            if is_removal:
                return arguments | {"state": "absent"} | {name: task.get(name, False) for name in REMOVALS[provider]}
            if task.get("redeploy"):
                raise Refusal("provision_redeploy is only for MAAS. Remove it.")
            return arguments
        # The roles first finish their work for the other machines, and then name those that failed.
        arguments["fail_on_failures"] = False
        if is_removal:
            return arguments | {"state": "released", "rack_sheet": None}
        if arguments.get("rack_sheet"):
            arguments["rack_sheet"] = _find_sheet(arguments["rack_sheet"], variables)
        return arguments | {"redeploy": task.get("redeploy", [])}


def _find_sheet(path: str, variables: dict[str, Any]) -> str:
    """Look in the inventory's folder, as for other files. The control machine's own host has no inventory_dir."""
    sources = (Path(source) for source in variables.get("ansible_inventory_sources", []))
    candidates = [(source if source.is_dir() else source.parent) / Path(path).expanduser() for source in sources]
    return str(next((candidate for candidate in candidates if candidate.exists()), Path(path).expanduser().absolute()))
