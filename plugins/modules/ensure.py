from __future__ import annotations

DOCUMENTATION = r"""
module: ensure
short_description: Bring packages, files, commands and services to a declared state in one task
description:
  - >-
    Handles downloads, packages, files, kernel modules, commands and services, in that order. When nothing differs,
    that takes one call to the host.
  - >-
    Within Railyard's playbooks even that call is skipped if M(railyard.gpu.discover) has just checked the same
    arguments on the host, and no task of this module has changed the host since. A task with a secret is never
    skipped.
  - >-
    Packages without a version are installed with M(ansible.builtin.apt), and their services are not started by the
    install.
  - An installed package is upgraded or downgraded only when it is named with another version.
  - A service restarts when a file that it watches is newer than its process, so an interrupted run loses no restart.
  - If a service does not start with the files that this task has just replaced, the previous files are put back.
  - >-
    Under C(/etc) and Railyard's own directories, other users lose the right to write to the directories above the
    declared files.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode
options:
  declaration:
    description: >-
      Internal. The action plugin sets it, so that M(railyard.gpu.discover) can check this task's arguments in the
      next run.
    type: dict
  downloads:
    description: Files to download before anything else is done. The download uses apt's proxy settings.
    type: list
    elements: dict
    default: []
    suboptions:
      url:
        description: The URL to download.
        type: str
        required: true
      path:
        description: The path on the host at which the file is stored.
        type: str
        required: true
      sha256:
        description: The SHA-256 checksum that the file must have.
        type: str
  optional_downloads:
    description: >-
      If a URL in O(downloads) cannot be reached, skip the rest of the task and return RV(gave_up) instead of failing.
    type: bool
    default: false
  debs:
    description: Paths of C(.deb) files on the host to install. Files for another architecture are skipped.
    type: list
    elements: str
    default: []
  components:
    description: Components of the distribution's own apt archive to enable, such as C(contrib).
    type: list
    elements: str
    default: []
  packages:
    description: Packages to install, each as a name or as C(name=version). The version may have wildcards.
    type: list
    elements: str
    default: []
  holds:
    description: >-
      Installed packages to hold at their version, each as a name or as C(name=version). Both parts may have
      wildcards.
    type: list
    elements: str
    default: []
  only_when_idle:
    description:
      - Change the host only while it is idle. The value is the host's name in Slurm, which is its short host name.
      - >-
        If the host is busy, or it cannot be told whether it is, nothing changes and the changes are returned in
        RV(pending).
      - >-
        Where slurmd runs, busy means that the node has a job. An idle node is drained before the first change, and
        the role C(verify) lifts that drain.
      - On a host without a scheduler, busy means that a process uses something that O(disturbs) names.
    type: str
  part:
    description: >-
      The tag or role that must run again before the drain of O(only_when_idle) is lifted. By default it is the task's
      first tag in alphabetical order, or else the name of its role.
    type: str
  files:
    description: Files and directories to create, update or remove. Missing parent directories are created.
    type: list
    elements: dict
    default: []
    suboptions:
      path:
        description: The absolute path of the file or directory.
        type: str
        required: true
      state:
        description: >-
          What must be at the path. V(absent) removes a directory with its contents. An entry with V(ignored) does
          nothing.
        type: str
        choices: [file, directory, absent, ignored]
        default: file
      content:
        description: The whole content of the file.
        type: str
      secret_content:
        description: The whole content of the file, kept out of logs and diffs.
        type: str
      show_diff:
        description: Whether a change is shown as a diff. Turn it off where the old content may hold a secret.
        type: bool
        default: true
      base64:
        description: Whether the given content is encoded in base64.
        type: bool
        default: false
      block:
        description: >-
          Lines to keep at the top of a file that others also edit, between marker lines. An empty string removes
          them.
        type: str
      owner:
        description: The name or id of the user who owns the file.
        type: str
        default: root
      group:
        description: The name or id of the file's group.
        type: str
        default: root
      mode:
        description: The permissions, in octal and in quotes. The default is 0644 for a file and 0755 for a directory.
        type: raw
      validate:
        description: >-
          A command that checks the new content before it replaces the file. The path of a draft is added as its last
          argument.
        type: list
        elements: str
      exclusive:
        description: Remove the files in this directory that are not declared.
        type: bool
        default: false
  commands:
    description: >-
      Programs to run, without a shell. Each needs O(commands[].unless) or O(commands[].stamp), so that it does not
      run every time.
    type: list
    elements: dict
    default: []
    suboptions:
      run:
        description: The program and its arguments.
        type: list
        elements: str
        required: true
      unless:
        description: >-
          A command that changes nothing, and succeeds when the program need not run. It also runs in check mode.
        type: list
        elements: str
      stamp:
        description: >-
          The path of a file that is created when the program has succeeded. While it exists, the program does not
          run.
        type: str
      timeout:
        description: The number of seconds after which the program is stopped and the task fails.
        type: int
        default: 300
      secret:
        description: Keep the program's arguments and output out of the results and error messages.
        type: bool
        default: false
  kernel_modules:
    description: Kernel modules to load now. This does not load them at the next boot.
    type: list
    elements: str
    default: []
  services:
    description: >-
      systemd units to start or stop. A started unit is also enabled, and unmasked unless it is optional. A stopped
      one is also disabled.
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: The name of the unit.
        type: str
        required: true
      state:
        description: Whether the unit must be running or stopped.
        type: str
        choices: [started, stopped]
        default: started
      watch:
        description: >-
          The files that the service reads when it starts. It is restarted when one of them changed after its start.
        type: list
        elements: str
        default: []
      ready:
        description: >-
          A command that succeeds once the service is ready. After a start or restart, the task waits for that.
        type: list
        elements: str
      alive:
        description: A command that hangs when the service hangs. If it does, the task fails before it changes anything.
        type: list
        elements: str
      optional:
        description: >-
          Leave the unit stopped if it is masked, or if its own conditions forbid a start, as chrony's do in a
          container.
        type: bool
        default: false
  disturbs:
    description:
      - >-
        What the change can disturb on a host without a scheduler. With O(only_when_idle), the change waits while a
        process uses one of these.
      - >-
        By default it is V(gpus) when O(part) is one of Railyard's GPU or container tags or roles, V(mounts) when it
        is a storage one, and both otherwise.
    type: list
    elements: str
    choices: [gpus, mounts]
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Install chrony, and restart it when its servers change
  railyard.gpu.ensure:
    packages: [chrony]
    files:
      - {path: /etc/chrony/sources.d/site.sources, content: "server ntp.example.com iburst\n"}
    services:
      - {name: chrony, watch: [/etc/chrony/sources.d/site.sources]}

- name: Run a command only while a test says that it is needed
  railyard.gpu.ensure:
    commands:
      - run: [systemctl, enable, fstrim.timer]
        unless: [systemctl, is-enabled, --quiet, fstrim.timer]

- name: Configure and restart Docker, but only while nobody uses the GPUs
  railyard.gpu.ensure:
    only_when_idle: "{{ inventory_hostname_short }}"
    disturbs: [gpus]
    files:
      - {path: /etc/docker/daemon.json, content: "{{ {'log-driver': 'journald'} | to_nice_json }}\n"}
    services:
      - {name: docker, watch: [/etc/docker/daemon.json]}
  register: docker_configured

- name: Say why Docker was left as it is
  ansible.builtin.debug:
    var: docker_configured.pending_because
  when: docker_configured.pending is defined
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["install chrony", "write /etc/chrony/sources.d/site.sources", "restart chrony"]
change_mark:
  description: >-
    A random id that is new after each change of the host. The role C(verify) tells from it whether a test job is due.
  returned: after a change
  type: str
  sample: "3f2b8c1e9d4a4c0f8b6e5a7d2c1f0e9b"
gave_up:
  description: Why a download could not be made.
  returned: when O(optional_downloads) is set and a URL cannot be reached
  type: str
  sample: "https://example.com/tool.deb could not be fetched: 404  Not Found"
pending:
  description: The changes that wait until the host is idle.
  returned: when O(only_when_idle) is set and the host is busy
  type: list
  elements: str
  sample: ["write /etc/railyard/gpu-settings.json"]
pending_because:
  description: What makes the host busy, or why that cannot be told.
  returned: with RV(pending)
  type: str
  sample: "/dev/nvidia0 is in use by python3 (pid 4711)"
  version_added: 0.2.0
"""

from contextlib import suppress
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal, some_of
from ..module_utils.host import change_mark, declared
from ..module_utils.module import Changes, run_module
from ..module_utils.scheduler import choice, gate
from ..module_utils.scheduler.interface import Resource
from ..module_utils.scheduler.none import NoScheduler

WORDS = {"type": "list", "elements": "str"}
FLAG = {"type": "bool", "default": False}
ENTRIES = {"type": "list", "elements": "dict", "default": []}
FILE = {
    "path": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["file", "directory", "absent", "ignored"], "default": "file"},
    "content": {"type": "str"},
    "secret_content": {"type": "str", "no_log": True},
    "show_diff": {"type": "bool", "default": True},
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
    "disturbs": {**WORDS, "choices": ["gpus", "mounts"]},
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
    params = module.params
    if not params["only_when_idle"]:
        return declared.converge(module, params, changes)
    if not (due := predict_changes(module)):
        return {}
    scheduler = choice.for_this_host()
    disturbed = [Resource(name) for name in params["disturbs"] or []] or gate.disturbed_by(params["part"])
    decision = gate.take_this_host(scheduler, params["only_when_idle"], params["part"], disturbed, module.check_mode)
    if decision.obstacle:
        # A role that runs alone has no summary to list what is pending.
        if isinstance(scheduler, NoScheduler):
            module.warn(f"Changes to {params['only_when_idle']} wait, because {decision.obstacle}: {some_of(due, 4)}")
        return {"pending": due, "pending_because": decision.obstacle}
    try:
        return declared.converge(module, params, changes)
    except (Refusal, OSError):
        # A node that is half changed stays out of service.
        if not changes.done:
            gate.give_back(scheduler, decision.fenced)
        raise


def predict_changes(module: AnsibleModule) -> list[str]:
    predicted, check_mode = Changes(), module.check_mode
    module.check_mode = True
    try:
        declared.converge(module, module.params, predicted)
    finally:
        module.check_mode = check_mode
    return predicted.done


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
