from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.polling import in_stretches

MODULES = {"maas": "maas_machines", "together": "together_cluster", "gcp": "gcp_cluster", "tir": "tir_cluster"}
REMOVALS = {"maas": (), "together": ("delete_volumes",), "gcp": ("delete_volumes", "delete_reservations"), "tir": ()}


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables, given = task_vars or {}, self._task.args
        chosen = {
            name: options for name in MODULES if (options := self._templar.template(variables.get(f"provision_{name}")))
        }
        if len(chosen) != 1:
            names = ", ".join(f"provision_{name}" for name in MODULES)
            return {
                "failed": True,
                "msg": f"{len(chosen)} providers are set. Set exactly one of {names}, in group_vars/all.",
            }
        ((provider, options),) = chosen.items()
        if unwanted := {"cluster", "state", *REMOVALS["gcp"]}.intersection(options) - (
            {"state"} if provider == "maas" and options.get("state") != "released" else set()
        ):
            return {
                "failed": True,
                "msg": f"provision_{provider} cannot set {', '.join(sorted(unwanted))}. The playbooks do.",
            }
        arguments = {**options, "cluster": given["cluster"]}
        if given.get("state") == "absent":
            arguments |= {"state": "absent"} | {name: given.get(name, False) for name in REMOVALS[provider]}
            if provider == "maas":
                arguments |= {"state": "released", "rack_sheet": None}
        elif provider == "maas":
            arguments |= {"redeploy": given.get("redeploy", []), "fail_on_failures": False}
            if arguments.get("rack_sheet"):
                arguments["rack_sheet"] = self._find_sheet(arguments["rack_sheet"], variables)
        elif given.get("redeploy"):
            return {"failed": True, "msg": "provision_redeploy is only for MAAS. Remove it."}
        return self._call(
            f"railyard.gpu.{MODULES[provider]}", {k: v for k, v in arguments.items() if v is not None}, variables
        )

    def _find_sheet(self, path: str, variables: dict[str, Any]) -> str:
        """From the inventory's folder, as other files are. The control machine's own host has no inventory_dir."""
        sources = (Path(source) for source in variables.get("ansible_inventory_sources", []))
        candidates = [(source if source.is_dir() else source.parent) / Path(path).expanduser() for source in sources]
        return str(
            next((candidate for candidate in candidates if candidate.exists()), Path(path).expanduser().absolute())
        )

    def _call(self, module: str, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if not module.endswith("maas_machines"):
            return dict(self._execute_module(module, arguments, task_vars=variables))
        return in_stretches(lambda own: self._execute_module(module, own, task_vars=variables), arguments)
