"""Rules for variables that a type cannot express."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.munge import keys
from ...module_utils.slurm import accounting, config, syntax
from ...module_utils.text import closest
from .inputs import Settings
from .shapes import PATH, check_ranges, check_shapes, repair_for_planning

SLURM_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
NAME_FIX = "Use up to 40 lower-case letters, digits, hyphens and underscores, beginning with a letter."
RESERVED_NAMES = (("slurm_partitions", "default"), ("slurm_accounts", "root"))


def check_host_values(settings: Settings) -> list[Finding]:
    problems = _check_slurm_keys("slurm_node", settings["slurm_node"], within_line=True)
    try:
        ipaddress.IPv4Network(settings["railyard_network"] or "0.0.0.0/0", strict=False)
    except ValueError:
        problems.append(Finding("", "railyard_network is not an IPv4 network", "Write it like 10.1.0.0/16."))
        settings["railyard_network"] = None
    problems += check_ranges(settings) + check_shapes(settings) + repair_for_planning(settings)
    return problems + [
        problem
        for name in ("slurm_repository", "lustre_repository")
        for problem in _check_repository(name, settings[name])
    ]


def _check_repository(name: str, repository: dict[str, Any] | None) -> list[Finding]:
    problems = []
    if repository:
        fields = [repository["url"], repository["suite"], *repository["components"]]
        if not all(re.fullmatch(r"\S+", field or "") for field in fields) or "@" in repository["url"]:
            fix = "Remove it. A password belongs in /etc/apt/auth.conf.d."
            problems.append(Finding("", f"{name} holds white space or a password", fix))
        if "BEGIN PGP PUBLIC KEY BLOCK" not in (repository["key"] or ""):
            problems.append(Finding("", f"{name}.key is not a public key", "Give `gpg --armor --export`'s text."))
    return problems


def check_cluster_values(settings: Settings, groups: Mapping[str, list[str]]) -> list[Finding]:
    problems = [
        problem
        for name in ("slurm_conf", "slurm_cgroup_conf", "slurm_dbd_conf")
        for problem in _check_slurm_keys(name, settings[name])
    ]
    problems += check_shapes(settings)
    if not re.fullmatch(PATH[0], config.state_directory(settings["slurm_conf"]), re.ASCII):
        problems.append(Finding("", "In slurm_conf, StateSaveLocation is not a plain path", PATH[1]))
    if len(images := [image["name"] for image in settings["enroot_images"]]) > len(set(images)):
        problems.append(Finding("", "A name stands twice in enroot_images", "Keep one entry."))
    if not SLURM_NAME.fullmatch(name := cluster_name(settings)):
        problems.append(Finding("", f"{name!r} cannot be railyard_cluster_name", NAME_FIX))
    if settings["munge_key"]:
        try:
            keys.decode(settings["munge_key"])
        except Refusal as error:
            problems.append(Finding("", str(error), "Make one with `head -c 128 /dev/urandom | base64 -w0`."))
    for variable in ("slurm_partitions", "slurm_accounts", "slurm_qos"):
        names = [entry["name"] for entry in settings[variable]]
        for name in dict.fromkeys(names):
            if not SLURM_NAME.fullmatch(name) or (variable, name) in RESERVED_NAMES:
                problems.append(Finding("", f"{name!r} cannot be a name in {variable}", NAME_FIX))
            elif names.count(name) > 1:
                problems.append(Finding("", f"{name} stands twice in {variable}", "Keep one entry."))
    return problems + _check_partitions(settings["slurm_partitions"], groups) + _check_accounting(settings)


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
            if not re.fullmatch(r"[a-z0-9_][a-z0-9_.@-]*", user):
                problems.append(Finding("", f"{where} cannot have the user {user!r}", "Give a lower-case login name."))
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
