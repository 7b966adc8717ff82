from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.host.packages import APT_ENVIRONMENT, FORBID_STARTS
from ..plugin_utils import shortcut
from ..plugin_utils.variables import digest_of, plain

APT_OPTIONS = {
    "state": "present",
    "install_recommends": False,
    # slurmd, for one, would start without a configuration and hold apt up for 90 seconds.
    "policy_rc_d": FORBID_STARTS,
    "lock_timeout": 600,
}


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        arguments, discovered = plain(self._task.args), variables.get("preflight_discovered", {})
        if arguments.get("only_when_idle"):
            arguments.setdefault("part", self._part(variables))
        if "status" not in discovered or self._task.delegate_to:
            return self._converge(arguments, variables)
        if self._may_take_shortcut(arguments, variables):
            digest = digest_of(arguments)
            if shortcut.still_holds(variables, digest):
                return {"changed": False, "changes": []}
            arguments["declaration"] = {
                "task": digest_of(plain([variables["role_name"], self._task.name])),
                "digest": digest,
                "generation": plain(discovered["generation"]),
                "tags": plain(self._task.tags),
            }
        result = self._converge(arguments, variables)
        if result.get("changed") and not self._task.check_mode:
            result["ansible_facts"] = {shortcut.TOUCHED: discovered["status"]["clock"]}
            if "change_mark" in result:
                result["ansible_facts"]["railyard_change_mark"] = result["change_mark"]
        return result

    def _may_take_shortcut(self, arguments: dict[str, Any], variables: dict[str, Any]) -> bool:
        """Only a task of Railyard's own, which discovery can repeat as it is: as root, with nothing else set."""
        return bool(
            variables.get(shortcut.OWN_PLAYBOOK)
            and variables["preflight_discovered"].get("generation")
            and variables.get("ansible_collection_name") == "railyard.gpu"
            and not any(self._task.environment or [])
            and not any(entry.get("secret_content") for entry in arguments.get("files") or [])
        )

    def _part(self, variables: dict[str, Any]) -> str:
        """What a later run has to include, for this task to be tried again."""
        tags = sorted(set(plain(self._task.tags)) - {"always", "never"})
        return str(tags[0] if tags else plain(variables.get("role_name", "all")).rpartition(".")[2])

    def _converge(self, declared: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        first: dict[str, Any] = self._execute_module(module_args=declared, task_vars=task_vars)
        if "missing_packages" not in first:
            return first
        self._task.environment = [*(self._task.environment or []), APT_ENVIRONMENT]
        arguments = {**APT_OPTIONS, "name": first["missing_packages"]}
        installed = self._execute_module("ansible.builtin.apt", arguments, task_vars=task_vars)
        if installed.get("failed"):
            return {"failed": True, "msg": f"Could not {first['changes'][-1]}: {installed.get('msg')}"}
        second: dict[str, Any] = self._execute_module(module_args=declared, task_vars=task_vars)
        if missing := second.get("missing_packages"):
            return {
                "failed": True,
                "msg": f"apt knows {', '.join(missing)} only as a virtual package. Name a real one.",
            }
        first_mark = {"change_mark": first["change_mark"]}
        merged: dict[str, Any] = {
            key: [*first.get(key, []), *second.get(key, [])] for key in ("changes", "diff") if key in first
        }
        return {**first_mark, **second, **merged, "changed": True}
