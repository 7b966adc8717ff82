from __future__ import annotations

DOCUMENTATION = r"""
module: ensure
short_description: Packages, files, commands and services in one round trip
description:
  - Works in that order, and makes one trip to the host when nothing differs.
  - Missing packages are installed by M(ansible.builtin.apt), which is kept from starting services. None is upgraded.
  - A service restarts when a file that it watches is newer than it is, so an interrupted run loses no restart.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  packages: {description: Names of packages., type: list, elements: str, default: []}
  files:
    description: Files and directories. Missing parents are created.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: An absolute path., type: str, required: true}
      state: {description: What is there., type: str, choices: [file, directory, absent], default: file}
      content: {description: The whole file., type: str}
      secret_content: {description: "The whole file, kept out of logs and diffs.", type: str}
      base64: {description: Whether the content is in base64., type: bool, default: false}
      block: {description: "Lines to keep first in a file that others also edit; empty removes them.", type: str}
      owner: {description: A name or id., type: str, default: root}
      group: {description: A name or id., type: str, default: root}
      mode: {description: "In octal. By default 0644, or 0755 for a directory.", type: str}
      validate: {description: A command that must accept the new file's path., type: list, elements: str}
      exclusive: {description: Remove the files in this directory that are not declared., type: bool, default: false}
  commands:
    description: Programs to run, without a shell. Each needs O(commands[].unless) or O(commands[].stamp).
    type: list
    elements: dict
    default: []
    suboptions:
      run: {description: The program and its arguments., type: list, elements: str, required: true}
      unless: {description: A read-only command that succeeds when there is nothing to do., type: list, elements: str}
      stamp: {description: "A file that is written after success, and prevents another run.", type: str}
      timeout: {description: Seconds., type: int, default: 300}
      secret: {description: Keep the program's output out of errors., type: bool, default: false}
  services:
    description: systemd units. A started one is also enabled.
    type: list
    elements: dict
    default: []
    suboptions:
      name: {description: The unit., type: str, required: true}
      state: {description: Whether it runs., type: str, choices: [started, stopped], default: started}
      watch: {description: The files that it reads when it starts., type: list, elements: str, default: []}
      ready: {description: A command that succeeds once it serves., type: list, elements: str}
      optional: {description: Leave it stopped where its own conditions forbid a start., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Keep the time
  railyard.gpu.ensure:
    packages: [chrony]
    files:
      - {path: /etc/chrony/sources.d/site.sources, content: "server ntp.example.com iburst\n"}
    services:
      - {name: chrony, watch: [/etc/chrony/sources.d/site.sources]}
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import programs
from ..module_utils.errors import Refusal
from ..module_utils.host import files, packages, services
from ..module_utils.module import Changes, run_module

WORDS = {"type": "list", "elements": "str"}
FLAG = {"type": "bool", "default": False}
ENTRIES = {"type": "list", "elements": "dict", "default": []}
FILE = {
    "path": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["file", "directory", "absent"], "default": "file"},
    "content": {"type": "str"},
    "secret_content": {"type": "str", "no_log": True},
    "base64": FLAG,
    "block": {"type": "str"},
    "owner": {"type": "str", "default": "root"},
    "group": {"type": "str", "default": "root"},
    "mode": {"type": "str"},
    "validate": WORDS,
    "exclusive": FLAG,
}
COMMAND = {
    "run": {**WORDS, "required": True},
    "unless": WORDS,
    "stamp": {"type": "str"},
    "timeout": {"type": "int", "default": 300},
    "secret": {**FLAG, "no_log": False},
}
SERVICE = {
    "name": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["started", "stopped"], "default": "started"},
    "watch": {**WORDS, "default": []},
    "ready": WORDS,
    "optional": FLAG,
}
ARGUMENTS = {
    "packages": {**WORDS, "default": []},
    "files": {**ENTRIES, "options": FILE},
    "commands": {**ENTRIES, "options": COMMAND, "required_one_of": [("unless", "stamp")]},
    "services": {**ENTRIES, "options": SERVICE},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params = module.params
    if missing := sorted(set(params["packages"]) - set(packages.installed_versions(params["packages"]))):
        changes.note(f"install {', '.join(missing)}")
        if not module.check_mode:
            # The action plugin installs them and calls again.
            return {"missing_packages": missing, "update_lists": packages.lists_are_stale()}
    declared = {entry["path"] for entry in params["files"]}
    rewritten = {path for entry in params["files"] for path in files.ensure_path(module, entry, declared, changes)}
    for command in params["commands"]:
        ensure_command(command, changes, module.check_mode)
    for service in params["services"]:
        services.ensure_service(service, rewritten, changes, module.check_mode)
    return {}


def ensure_command(command: dict[str, Any], changes: Changes, check_mode: bool) -> None:
    stamp = Path(command["stamp"]) if command["stamp"] else None
    probe = programs.run(command["unless"]) if command["unless"] else None
    if (stamp and stamp.exists()) or (probe and probe.status == 0):
        return
    changes.note(f"run {' '.join(command['run'])}")
    if probe and probe.stdout:
        changes.diffs.append({"prepared": probe.stdout})
    if check_mode:
        return
    outcome = programs.run(command["run"], command["timeout"])
    if outcome.status:
        reason = f"exit status {outcome.status}" if command["secret"] else outcome.complaint
        raise Refusal(f"{command['run'][0]} failed: {reason}")
    if stamp:
        stamp.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        stamp.touch()


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
