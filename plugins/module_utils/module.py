"""Argument parsing, error handling and the list of changes, for all of Railyard's modules."""

from __future__ import annotations

import errno
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .disk import FULL_DISK_FIX
from .errors import Refusal


@dataclass
class Changes:
    """What a module changed or, in check mode, would change."""

    done: list[str] = field(default_factory=list)
    diffs: list[dict[str, str]] = field(default_factory=list)

    def note(self, change: str, billed: str = "") -> None:
        self.done.append(f"{change} (billed: {billed})" if billed else change)
        self.diffs.append({"prepared": f"{self.done[-1]}\n"})

    def note_text(self, path: str, before: str, after: str) -> None:
        self.done.append(f"write {path}")
        self.diffs.append({"before_header": path, "after_header": path, "before": before, "after": after})


class UnloggedModule(AnsibleModule):
    """Ansible writes a module's arguments to the host's journal, and fails to mask a secret that has a line break."""

    def log(self, msg: str, log_args: dict[str, Any] | None = None) -> None:
        pass


def run_module(argument_spec: dict[str, Any], work: Callable[[AnsibleModule, Changes], dict[str, Any]]) -> None:
    """Calls `work` and exits with its result. A Refusal or an OSError fails the task with its message."""
    module = UnloggedModule(argument_spec=argument_spec, supports_check_mode=True)
    changes = Changes()
    try:
        result = work(module, changes)
    except (Refusal, OSError) as error:
        result = {"failed": True, "msg": explain(error)}
    if module._diff:
        result["diff"] = changes.diffs
    finish = module.fail_json if result.get("failed") else module.exit_json
    # Left to Ansible, `invocation` would repeat the arguments in verbose output.
    finish(changed=bool(changes.done), changes=changes.done, invocation={}, **result)


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk of {error.filename or 'a file that this task writes'} is full. {FULL_DISK_FIX}"
    return str(error)
