from __future__ import annotations

import base64
from contextlib import suppress
from dataclasses import fields
from typing import Any, cast

from ..module_utils.errors import Finding, Refusal
from ..module_utils.munge import keys
from ..module_utils.scheduler import drains
from ..plugin_utils import alone, planner
from ..plugin_utils.plan_types import Plan, Refused
from ..plugin_utils.planning import scripts, stored_state
from ..plugin_utils.planning.inputs import Host, Inputs, StoredState
from ..plugin_utils.probe import ProbeAction
from ..plugin_utils.registry import CLUSTER_WIDE
from ..plugin_utils.summary import preflight_lines
from ..plugin_utils.variables import Reader, plain, roles_in_play


class ActionModule(ProbeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        second_pass = bool(self._task.args.get("second_pass"))
        by_host = {name: variables["hostvars"][name] for name in plain(variables.get("ansible_play_hosts_all", []))}
        scan = _fabric_scan(by_host) if second_pass else None
        if second_pass and not scan and not _has_news(by_host, variables["preflight_plan"]):
            return dict(plain(variables["preflight_plan"]))
        reader = Reader(self._templar, variables)
        settings = {name: reader.value(name) for name in sorted(CLUSTER_WIDE)}
        inputs = Inputs(groups=plain(variables["groups"]), settings=settings, hosts=[], unreachable={}, stored=None)
        inputs.second_pass, inputs.check_mode, inputs.fabric_scan = second_pass, self._task.check_mode, scan
        inputs.roles = roles_in_play(variables)
        for kind in ("controller_prolog", "controller_epilog"):
            inputs.warnings += scripts.deadlock_warnings(kind, reader.scripts(kind))
        inputs.problems += reader.problems
        _add_hosts(inputs, by_host)
        answer: Plan | Refused
        if alone.applies(inputs.groups, by_host.keys(), inputs.roles):
            answer = alone.make_plan(inputs)
        else:
            self._read_controller(inputs, variables)
            answer = planner.make_plan(inputs)
        if answer["problems"]:
            lines = [f"- {line}" for line in answer["problems"]] + [f"Warning: {line}" for line in answer["notices"]]
            outcome = "Slurm and NCCL were left as they are" if second_pass else "Nothing was changed"
            return {"failed": True, "msg": "\n".join([f"{outcome}, because of these problems:", *lines])}
        plan = cast(Plan, answer)
        # The task of preflight that fails such a host has already run.
        if second_pass and (refused := alone.refused_hosts(plan, inputs.roles, variables["ansible_play_batch"])):
            return {"failed": True, "msg": "\n".join(refused)}
        if self._task.args.get("strict") and plan["skipped_hosts"].keys() & set(variables["ansible_play_batch"]):
            return {"failed": True, "msg": "\n".join(plan["skipped_lines"])}
        tags, skipped_tags = plain(variables["ansible_run_tags"]), plain(variables["ansible_skip_tags"])
        plan["report"], plan["scope"] = preflight_lines(plan), drains.scope_of(sorted(inputs.roles), tags, skipped_tags)
        return dict(plan)

    def _read_controller(self, inputs: Inputs, variables: dict[str, Any]) -> None:
        if inputs.controller is None or inputs.controller in inputs.unreachable:
            return
        try:
            answer = self.probe({"munge_key": _declared_key(inputs.settings)}, variables)
        except Refusal as error:
            inputs.problems.append(Finding(inputs.controller, str(error), "Every run needs the controller."))
            return
        inputs.stored = StoredState(**{field.name: answer[field.name] for field in fields(StoredState)})
        stored_state.recognise_members(inputs, inputs.stored)
        inputs.warnings += stored_state.warnings(inputs.stored)


def _declared_key(settings: dict[str, Any]) -> str | None:
    with suppress(Refusal):  # The planner reports a malformed one.
        return base64.b64encode(keys.decode(settings["munge_key"] or "")).decode()
    return None


def _fabric_scan(by_host: dict[str, Any]) -> dict[str, str] | None:
    results = (variables.get("topology_fabric", {}) for variables in by_host.values())
    return next((plain(result["scan"]) for result in results if result.get("scan")), None)


def _has_news(by_host: dict[str, Any], first_plan: dict[str, Any]) -> bool:
    return first_plan["provisional"] or any(v.get("preflight_discovered", {}).get("again") for v in by_host.values())


def _add_hosts(inputs: Inputs, by_host: dict[str, Any]) -> None:
    groups_of: dict[str, list[str]] = {}
    for group, names in inputs.groups.items():
        for name in names:
            groups_of.setdefault(name, []).append(group)
    for name, variables in by_host.items():
        found = plain(variables.get("preflight_discovered"))
        if found is None:
            continue
        inputs.problems += [Finding(name, cause, fix) for _, cause, fix in found["problems"]]
        inputs.warnings += [Finding("", cause, fix) for _, cause, fix in found["notices"]]
        if "silent" in found:
            inputs.unreachable[name] = found["silent"]
        else:
            found |= {"inventory_name": name, "groups": groups_of[name]}
            inputs.hosts.append(
                Host(**{field.name: found[field.name] for field in fields(Host) if field.name in found})
            )
