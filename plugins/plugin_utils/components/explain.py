"""The commands railyard-job and railyard-usage, and the recorders and the ledger that feed them."""

from __future__ import annotations

import json
from typing import TypedDict

from ...module_utils.explain.messages import FORMAT, SETTINGS, Settings
from ...module_utils.records import JOB_COMMAND, LEDGER_AT_BOOT, RECORDER_AT_BOOT
from ...module_utils.slurm.config import SCRIPT_RUNNERS
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.entries import File, Service
from . import health

COMMANDS = {JOB_COMMAND: "explain.job_command", "/usr/local/bin/railyard-usage": "explain.usage"}
RECORDER, LEDGER = "railyard-recorder", "railyard-ledger"
# They come first, because a hook that fails keeps the later ones from running.
HOOKS = [f"{SCRIPT_RUNNERS}/{kind}.d/00-recorder" for kind in ("prolog", "epilog")]


class Plan(TypedDict):
    # Each command's path, with its module.
    programs: dict[str, str]
    services: list[Service]
    settings: list[File]
    # The role adds the content of these two.
    units: list[File]
    hooks: list[File]
    removed: list[File]


def plan_host(context: HostContext) -> Plan | None:
    host, inputs = context.host, context.inputs
    controller = context.addresses.get(inputs.slurm_controller or "", "")
    is_enabled, present = inputs.settings["explain_enabled"] and controller, host.stack.get("hooks", [])
    agent = context.ask(health.plan_host)
    plan = Plan(programs={}, services=[], settings=[], units=[], hooks=[], removed=[])
    if is_enabled and (inputs.is_login(host) or "slurm_controller" in host.groups):
        plan["programs"] |= COMMANDS
    elif JOB_COMMAND in present:
        plan["removed"] += [File(path=path, state="absent") for path in COMMANDS]
    if is_enabled and host.inventory_name == inputs.controller:
        _run(plan, LEDGER, "explain.ledger")
    elif LEDGER_AT_BOOT in present:
        plan["services"].append(Service(name=LEDGER, state="stopped"))
    if is_enabled and agent["runs_agent"] and host.runs_jobs:
        _run(plan, RECORDER, "explain.recorder")
        plan["hooks"] = [File(path=path, mode="0755") for path in HOOKS]
    # A node that waits for its driver keeps what it has.
    elif RECORDER_AT_BOOT in present and (agent["stops_agent"] or not is_enabled):
        plan["services"].append(Service(name=RECORDER, state="stopped"))
        plan["removed"] += [File(path=path, state="absent") for path in HOOKS]
    if plan["units"]:
        settings = Settings(format=FORMAT, controller=controller, port=inputs.settings["explain_port"])
        plan["settings"].append(File(path=str(SETTINGS), content=json.dumps(settings) + "\n"))
    return plan if any(plan.values()) else None


def _run(plan: Plan, service: str, module: str) -> None:
    plan["programs"][f"/usr/local/sbin/{service}"] = module
    plan["units"].append(File(path=f"/etc/systemd/system/{service}.service"))
    plan["services"].append(Service(name=service))


COMPONENT = Component(
    plan_host=plan_host,
    cluster_wide=("explain_enabled", "explain_port"),
    ranges={"explain_port": (1, 65535)},
)
