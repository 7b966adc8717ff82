"""The operator's own scripts."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.host import script_trials
from ...module_utils.slurm.script_calls import slurm_commands_in
from ...module_utils.text import clean, decode_text

STAMPS = "/var/lib/railyard-scripts"
ONCE_KINDS = ("all", "controller", "login", "compute")
HOOK_KINDS = ("prolog", "epilog", "controller_prolog", "controller_epilog")
# A shell whose -n finds a syntax error without running anything.
SHELL = re.compile(r"#! *(?:/usr/bin/env +)?((?:/usr)?(?:/bin/)?(?:ba|da)?sh)\b")
MAX_BYTES = 2**20


def decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise Refusal("is larger than 1 MiB")
    return decode_text(data)


def load(
    kind: str, entries: list[dict[str, Any]], read: Callable[[str], bytes]
) -> tuple[list[dict[str, Any]], list[Finding]]:
    """Returns the entries with their text in `content`, and the problems with the others."""
    scripts: dict[str, dict[str, Any]] = {}
    problems = []
    for entry in entries:
        try:
            if not re.fullmatch(r"\w[\w.-]{0,63}", entry["name"], re.ASCII) or entry["name"] in scripts:
                raise Refusal("needs a name of its own, made of letters, digits, dots and hyphens")
            if (entry["src"] is None) == (entry["content"] is None):
                raise Refusal("needs either src or content")
            text = clean(decode(read(entry["src"]) if entry["src"] else entry["content"].encode())).lstrip()
            if not text.startswith("#!"):
                raise Refusal("needs a first line such as #!/bin/bash")
        except Refusal as error:
            problems.append(Finding("", f"In scripts_{kind}, {entry['name']!r} {error}", "Correct that entry."))
        else:
            scripts[entry["name"]] = {**entry, "content": text.rstrip("\n") + "\n"}
    return list(scripts.values()), problems


def deadlock_warnings(kind: str, scripts: list[dict[str, Any]]) -> list[Finding]:
    fix = "That can deadlock the scheduler: use the SLURM_* variables that the script is given."
    return [
        Finding("", f"In scripts_{kind}, {script['name']} calls {', '.join(calls)}", fix)
        for script in scripts
        if kind in HOOK_KINDS and (calls := slurm_commands_in(script["content"]))
    ]


def deployment(scripts_by_kind: dict[str, list[dict[str, Any]]], slurm_gid: int) -> dict[str, Any]:
    """The `files` and `commands` for railyard.gpu.ensure, and the `digests` for railyard.gpu.script_trials."""
    files: list[dict[str, Any]] = []
    commands, digests = [], {}
    for kind, scripts in scripts_by_kind.items():
        directory = script_trials.SCRIPTS / kind
        named = {f"{position:03}-{script['name']}": script for position, script in enumerate(scripts)}
        for name, script in named.items():
            files.append(_file(str(directory / name), script, kind, slurm_gid))
            if kind in ONCE_KINDS:
                digest = hashlib.sha256(script["content"].encode()).hexdigest()[:12]
                stamp = f"{STAMPS}/{kind}/{script['name']}.{digest}"
                limits = {"timeout": script["timeout"], "secret": script["secret"]}
                commands.append({"run": [str(directory / name)], "stamp": stamp, **limits})
        files.append({"path": str(directory), "state": "directory", "exclusive": True})
        if scripts and kind in HOOK_KINDS:
            digests[kind] = script_trials.digest({name: script["content"].encode() for name, script in named.items()})
    return {"files": files, "commands": commands, "digests": digests}


def _file(path: str, script: dict[str, Any], kind: str, slurm_gid: int) -> dict[str, Any]:
    # slurmctld runs its hooks as the slurm user; all the others run as root.
    entry: dict[str, Any] = {"path": path, "mode": "0750", "group": str(slurm_gid) if "controller_" in kind else "root"}
    entry["secret_content" if script["secret"] else "content"] = script["content"]
    if kind in HOOK_KINDS and (shell := SHELL.match(script["content"])):
        # bash cannot parse a pattern of extglob before the line that turns it on has run.
        entry["validate"] = [shell[1], *(["-O", "extglob"] if shell[1].endswith("bash") else []), "-n"]
    return entry
