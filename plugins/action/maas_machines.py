from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.polling import poll


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        return poll(lambda own: self._execute_module(module_args=own, task_vars=task_vars), dict(self._task.args))
