"""Rules for Slurm's variables that a type cannot express."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.slurm import accounting, config, group_members, syntax
from ...module_utils.text import closest
from . import apt_sources, sharing_values
from .inputs import Inputs, Settings
from .shapes import GROUP_NAME, PATH

NAME_FIX = "Use up to 40 lower-case letters, digits, hyphens and underscores, beginning with a letter."
RESERVED_NAMES = (("slurm_partitions", "default"), ("slurm_accounts", "root"))


def check_host_values(settings: Settings) -> list[Finding]:
    problems = _check_slurm_keys("slurm_node", settings["slurm_node"], within_line=True)
    return problems + apt_sources.check_own("slurm_repository", settings["slurm_repository"])


def check_cluster_values(inputs: Inputs) -> list[Finding]:
    settings = inputs.settings
    problems = [
        problem
        for name in ("slurm_conf", "slurm_cgroup_conf", "slurm_dbd_conf")
        for problem in _check_slurm_keys(name, settings[name])
    ]
    if not PATH.fits(config.state_directory(settings["slurm_conf"])):
        problems.append(Finding("", "In slurm_conf, StateSaveLocation is not a plain path", PATH.fix))
    if not syntax.NAME.fullmatch(name := cluster_name(settings)):
        problems.append(Finding("", f"{name!r} cannot be railyard_cluster_name", NAME_FIX))
    for variable in ("slurm_partitions", "slurm_accounts", "slurm_qos"):
        names = [entry["name"] for entry in settings[variable]]
        for name in dict.fromkeys(names):
            if not syntax.NAME.fullmatch(name) or (variable, name) in RESERVED_NAMES:
                problems.append(Finding("", f"{name!r} cannot be a name in {variable}", NAME_FIX))
            elif names.count(name) > 1:
                problems.append(Finding("", f"{name} stands twice in {variable}", "Keep one entry."))
    problems += _check_partitions(settings["slurm_partitions"], inputs.groups)
    return problems + _check_accounting(settings) + sharing_values.check(settings)


def cluster_name(settings: Settings) -> str:
    return syntax.get(settings["slurm_conf"], "ClusterName") or str(settings["railyard_cluster_name"])


def _check_partitions(partitions: list[dict[str, Any]], groups: Mapping[str, list[str]]) -> list[Finding]:
    problems = []
    if sum(partition["default"] for partition in partitions) > 1:
        problems.append(Finding("", "slurm_partitions has more than one default", "Keep one."))
    for partition in partitions:
        where = f"partition {partition['name']}"
        problems += _check_slurm_keys(where, partition["options"], within_line=True)
        for group in sorted(set(partition["groups"]) - set(groups)):
            meant = closest(group, groups)
            fix = f"Did you mean {meant}?" if meant else "Name a group of the inventory."
            problems.append(Finding("", f"In {where}, there is no group {group}", fix))
        for key, value in partition["options"].items():
            if key.lower() in ("maxtime", "defaulttime") and isinstance(value, int):
                fix = "Put it in quotes: YAML reads 12:00:00 as 43200, which Slurm takes for minutes."
                problems.append(Finding("", f"In {where}, {key} must be text", fix))
    return problems


def _check_accounting(settings: Settings) -> list[Finding]:
    problems = []
    accounts = settings["slurm_accounts"]
    known_qos = {"normal", *(qos["name"] for qos in settings["slurm_qos"])}
    for qos in settings["slurm_qos"]:
        if qos["max_time"] is not None and not re.fullmatch(accounting.TIME, qos["max_time"]):
            problems.append(Finding("", f"max_time of QOS {qos['name']} is not a time", 'Write it like "1-12:00:00".'))
    placed = {account["name"] for account in accounting.parents_first(accounts)}
    for account in accounts:
        where = f"Account {account['name']}"
        if account["name"] not in placed:
            fix = "Make its parent root or another entry of slurm_accounts, without a cycle."
            problems.append(Finding("", f"{where} does not descend from root", fix))
        if not account["qos"] or not known_qos.issuperset(account["qos"]):
            problems.append(Finding("", f"{where} has the QOS {account['qos']}", f"Choose from {sorted(known_qos)}."))
        for user in account["users"]:
            if not (GROUP_NAME.fits(user[1:]) if user.startswith("@") else group_members.LOGIN_NAME.fullmatch(user)):
                fix = "Give a lower-case login name, or a group as @name."
                problems.append(Finding("", f"{where} cannot have the user {user!r}", fix))
    return problems


def _check_slurm_keys(where: str, values: dict[str, Any], within_line: bool = False) -> list[Finding]:
    """Also drops the keys at fault, so that planning can go on."""
    problems = []
    for key, value in list(values.items()):
        try:
            if within_line and key.lower() in {*syntax.LINE_KEYS, "include"}:
                raise Refusal(f"{key} would begin a line of its own. Set it in slurm_conf.")
            syntax.lines({key: value})
        except Refusal as error:
            _, cause, fix = error.about("")
            problems.append(Finding("", f"In {where}, {cause}", fix))
            del values[key]
    return problems
