from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.host.packages import APT_ENVIRONMENT

APT_OPTIONS = {
    "state": "present",
    "install_recommends": False,
    # slurmd, for one, would start without a configuration and hold apt up for 90 seconds.
    "policy_rc_d": 101,
    "lock_timeout": 600,
}


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        first: dict[str, Any] = self._execute_module(task_vars=task_vars)
        if "missing_packages" not in first:
            return first
        self._task.environment = [*(self._task.environment or []), APT_ENVIRONMENT]
        arguments = {**APT_OPTIONS, "name": first["missing_packages"], "update_cache": first["update_lists"]}
        installed = self._execute_module("ansible.builtin.apt", arguments, task_vars=task_vars)
        if installed.get("failed"):
            return {"failed": True, "msg": f"Could not {first['changes'][-1]}: {installed.get('msg')}"}
        second: dict[str, Any] = self._execute_module(task_vars=task_vars)
        if missing := second.get("missing_packages"):
            return {
                "failed": True,
                "msg": f"apt knows {', '.join(missing)} only as a virtual package. Name a real one.",
            }
        merged: dict[str, Any] = {
            key: [*first.get(key, []), *second.get(key, [])] for key in ("changes", "diff") if key in first
        }
        return {**second, **merged, "changed": True}
