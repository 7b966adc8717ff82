"""The base of the actions that only look at a host."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils.errors import Refusal
from .variables import plain


class ProbeAction(ActionBase):
    def probe(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """Runs the module of the same name, and adds the range in which the host's clock offset lies."""
        asked = time.time()
        try:
            result = self._execute_module(module_args=arguments, task_vars=task_vars)
        except AnsibleError as error:
            raise Refusal(" ".join(str(error).split())) from error
        answered = time.time()
        if result.get("failed"):
            raise Refusal(" ".join(f"{result.get('msg', '')} {result.get('module_stderr', '')}".split()))
        clock = result["status"]["clock"]
        answer = {key: plain(value) for key, value in result.items() if not key.startswith(("_", "invocation"))}
        return {**answer, "clock_offset": [clock - answered, clock - asked]}
