from __future__ import annotations

import base64
from contextlib import suppress
from dataclasses import fields
from typing import Any

from ..module_utils.errors import Finding, Refusal
from ..module_utils.planning import scripts, values
from ..module_utils.planning.inputs import Host, Inputs, Memory
from ..module_utils.planning.plan import make_plan
from ..module_utils.summary import preflight_lines
from ..plugin_utils.probe import ProbeAction
from ..plugin_utils.variables import CLUSTER_WIDE, Reader, plain


class ActionModule(ProbeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        reader = Reader(self._templar, variables)
        settings = {name: reader.value(name) for name in sorted(CLUSTER_WIDE)}
        inputs = Inputs(groups=plain(variables["groups"]), settings=settings, hosts=[], silent={}, memory=None)
        for kind in ("controller_prolog", "controller_epilog"):
            inputs.warnings += scripts.deadlock_warnings(kind, reader.scripts(kind))
        inputs.problems += reader.problems
        _add_hosts(inputs, variables)
        if inputs.controller and inputs.controller not in inputs.silent:
            try:
                answer = self.probe({"munge_key": _declared_key(settings)}, variables)
                inputs.memory = Memory(**{field.name: answer[field.name] for field in fields(Memory)})
            except Refusal as error:
                inputs.problems.append(Finding(inputs.controller, str(error), "Every run needs the controller."))
        plan = make_plan(inputs)
        if plan["problems"]:
            lines = [*(f"- {line}" for line in plan["problems"]), *(f"Warning: {line}" for line in plan["notices"])]
            return {"failed": True, "msg": "\n".join(["Nothing was changed, because of these problems:", *lines])}
        return {**plan, "report": preflight_lines(plan)}


def _declared_key(settings: dict[str, Any]) -> str | None:
    with suppress(Refusal):  # The planner reports a malformed one.
        return base64.b64encode(values.decode_munge_key(settings["munge_key"] or "")).decode()
    return None


def _add_hosts(inputs: Inputs, variables: dict[str, Any]) -> None:
    groups_of: dict[str, list[str]] = {}
    for group, names in inputs.groups.items():
        for name in names:
            groups_of.setdefault(name, []).append(group)
    for name in plain(variables["ansible_play_hosts"]):
        found = plain(variables["hostvars"][name].get("preflight_discovered"))
        if found is None:
            continue
        inputs.problems += [Finding(name, cause, fix) for _, cause, fix in found["problems"]]
        inputs.warnings += [Finding("", cause, fix) for _, cause, fix in found["notices"]]
        if "silent" in found:
            inputs.silent[name] = found["silent"]
        else:
            found |= {"inventory_name": name, "groups": groups_of[name]}
            inputs.hosts.append(Host(**{field.name: found[field.name] for field in fields(Host)}))
