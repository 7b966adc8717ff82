from __future__ import annotations

DOCUMENTATION = r"""
module: ensure
short_description: Packages, files, commands and services in one round trip
description:
  - Works in that order, with kernel modules before commands, and makes one trip to the host when nothing differs.
  - It makes none when M(railyard.gpu.discover) has checked the same arguments on this host, nothing differed, and no
    such task has changed the host since. A task with a secret always makes its trip.
  - M(ansible.builtin.apt) installs those that are named without a version, and is kept from starting services.
  - An installed package changes only when it is named with another version.
  - A service restarts when a file that it watches is newer than it is, so an interrupted run loses no restart.
  - If a service does not start on files that this task has just replaced, the previous files go back.
  - Directories above the files, under C(/etc) and Railyard's own, lose any right of other users to write there.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  declaration: {description: The name under which discovery checks this task. The task fills it in., type: dict}
  downloads:
    description: Files to fetch, before anything else, through apt's proxy settings.
    type: list
    elements: dict
    default: []
    suboptions:
      url: {description: Its address., type: str, required: true}
      path: {description: Where it is kept., type: str, required: true}
      sha256: {description: Its checksum., type: str}
  optional_downloads:
    description: When one cannot be reached, stop and return C(gave_up) instead of failing.
    type: bool
    default: false
  debs:
    description: Package files on the host. Those of another architecture are passed over.
    type: list
    elements: str
    default: []
  components:
    description: Components of the system's own archive to turn on, such as C(contrib).
    type: list
    elements: str
    default: []
  packages:
    description: Each a name, or C(name=version), where the version may have wildcards.
    type: list
    elements: str
    default: []
  holds:
    description: Installed packages to keep from upgrades. As O(packages), but names may have wildcards too.
    type: list
    elements: str
    default: []
  only_when_idle:
    description:
      - This host's name in Slurm. If it has jobs, nothing changes and the changes are returned as pending.
      - Otherwise it is drained before the first change. The role C(verify) lifts that drain.
    type: str
  part:
    description: The tag or role that has to run again before that drain is lifted. The task fills it in.
    type: str
  files:
    description: Files and directories. Missing parents are created.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: An absolute path., type: str, required: true}
      state:
        description: What is there. An entry with C(ignored) does nothing.
        type: str
        choices: [file, directory, absent, ignored]
        default: file
      content: {description: The whole file., type: str}
      secret_content: {description: "The whole file, kept out of logs and diffs.", type: str}
      base64: {description: Whether the content is in base64., type: bool, default: false}
      block: {description: "Lines to keep first in a file that others also edit; empty removes them.", type: str}
      owner: {description: A name or id., type: str, default: root}
      group: {description: A name or id., type: str, default: root}
      mode: {description: "In octal and in quotes. By default 0644, or 0755 for a directory.", type: raw}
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
  kernel_modules: {description: Modules to load now., type: list, elements: str, default: []}
  services:
    description: systemd units. A started one is also enabled, and unmasked unless it is optional.
    type: list
    elements: dict
    default: []
    suboptions:
      name: {description: The unit., type: str, required: true}
      state: {description: Whether it runs., type: str, choices: [started, stopped], default: started}
      watch: {description: The files that it reads when it starts., type: list, elements: str, default: []}
      ready: {description: A command that succeeds once it serves., type: list, elements: str}
      alive:
        description: A command that hangs when the service hangs. The task then fails before it changes anything.
        type: list
        elements: str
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
change_mark: {description: What tells this change from earlier ones., returned: after a change, type: str}
gave_up: {description: Why a download was given up., returned: when one was, type: str}
pending: {description: The changes that wait for jobs to end., returned: on a busy node, type: list, elements: str}
"""

from contextlib import suppress
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.host import change_mark, declared
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import idle
from ..module_utils.slurm import commands

WORDS = {"type": "list", "elements": "str"}
FLAG = {"type": "bool", "default": False}
ENTRIES = {"type": "list", "elements": "dict", "default": []}
FILE = {
    "path": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["file", "directory", "absent", "ignored"], "default": "file"},
    "content": {"type": "str"},
    "secret_content": {"type": "str", "no_log": True},
    "base64": FLAG,
    "block": {"type": "str"},
    "owner": {"type": "str", "default": "root"},
    "group": {"type": "str", "default": "root"},
    "mode": {"type": "raw"},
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
    "alive": WORDS,
    "optional": FLAG,
}
DOWNLOAD = {
    "url": {"type": "str", "required": True},
    "path": {"type": "str", "required": True},
    "sha256": {"type": "str"},
}
ARGUMENTS = {
    "declaration": {"type": "dict"},
    "downloads": {**ENTRIES, "options": DOWNLOAD},
    "optional_downloads": FLAG,
    "debs": {**WORDS, "default": []},
    "components": {**WORDS, "default": []},
    "packages": {**WORDS, "default": []},
    "holds": {**WORDS, "default": []},
    "only_when_idle": {"type": "str"},
    "part": {"type": "str"},
    "kernel_modules": {**WORDS, "default": []},
    "files": {**ENTRIES, "options": FILE},
    "commands": {**ENTRIES, "options": COMMAND, "required_one_of": [("unless", "stamp")]},
    "services": {**ENTRIES, "options": SERVICE},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    try:
        result = converge_when_allowed(module, changes)
    finally:
        mark = {"change_mark": change_mark.renew()} if changes.done and not module.check_mode else {}
    if module.params["declaration"] and not (result or module.check_mode):
        with suppress(OSError):
            declared.keep(module.params)
    return result | mark


def converge_when_allowed(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if not module.params["only_when_idle"]:
        return declared.converge(module, module.params, changes)
    foreseen, check_mode = Changes(), module.check_mode
    module.check_mode = True
    declared.converge(module, module.params, foreseen)
    module.check_mode = check_mode
    if not foreseen.done:
        return {}
    busy, drained = idle.take_this_node(module.params["only_when_idle"], module.params["part"], check_mode)
    if busy:
        return {"pending": foreseen.done}
    try:
        return declared.converge(module, module.params, changes)
    except (Refusal, OSError):
        # A node that is half changed stays out. One that is as it was goes back to work.
        commands.undrain([] if changes.done else drained)
        raise


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
