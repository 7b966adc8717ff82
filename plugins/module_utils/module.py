"""The frame that all of Railyard's modules share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.basic import AnsibleModule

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


def run_module(argument_spec: dict[str, Any], work: Callable[[AnsibleModule, Changes], dict[str, Any]]) -> None:
    module = AnsibleModule(argument_spec=argument_spec, supports_check_mode=True)
    changes = Changes()
    try:
        result = work(module, changes)
    except (Refusal, OSError) as error:
        result = {"failed": True, "msg": str(error)}
    if module._diff:
        result["diff"] = changes.diffs
    finish = module.fail_json if result.get("failed") else module.exit_json
    finish(changed=bool(changes.done), changes=changes.done, **result)
