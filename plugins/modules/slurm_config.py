from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_config
short_description: Write the cluster's Slurm configuration and put it in force
description:
  - Runs on the first controller. Under a lock, it merges the given node records into the stored ones and renders all
    files from the result.
  - A configuration that Slurm rejects, or that would cost jobs, fails the task and leaves the working one in place.
  - A node whose resources change is drained first. While it has jobs, its change is returned as pending.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  nodes: {description: The records of the hosts in this run., type: list, elements: dict, required: true}
  settings: {description: The cluster-wide settings from M(railyard.gpu.plan)., type: dict, required: true}
  remove: {description: Nodes to forget. They must have no jobs., type: list, elements: str, default: []}
  watch: {description: Files whose change needs a restart of slurmctld., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Put the configuration in force
  railyard.gpu.slurm_config:
    nodes: "{{ preflight_plan.nodes }}"
    settings: "{{ preflight_plan.slurm }}"
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
reshaped: {description: The nodes whose resources differ from their records., returned: success, type: list}
files: {description: Each file's C(path) and C(content)., returned: with a standby, type: list, elements: dict}
pending: {description: Changes that wait for jobs to end., returned: success, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal, some_of
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import commands, config, idle, install, safety
from ..module_utils.slurm.nodes import is_reshaped
from ..module_utils.store import Store, write_atomically

ARGUMENTS = {
    "nodes": {"type": "list", "elements": "dict", "required": True},
    "settings": {"type": "dict", "required": True},
    "remove": {"type": "list", "elements": "str", "default": []},
    "watch": {"type": "list", "elements": "str", "default": []},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    store = Store()
    with store.locked(read_only=module.check_mode):
        stored = store.nodes()
        leaving = [name for name in module.params["remove"] if stored.pop(name, None)]
        updates = {node["name"]: node for node in module.params["nodes"] if node != stored.get(node["name"])}
        reshaped = [name for name, node in updates.items() if name in stored and is_reshaped(stored[name], node)]
        reshaped = reshaped if reshaped and Unit("slurmctld").active else []
        with idle.kept_idle(reshaped, "its resources are changing", module.check_mode) as busy:
            updates = {name: node for name, node in updates.items() if name not in busy}
            files = config.render(stored | updates, module.params["settings"])
            configure(module, files, changes)
        for name, node in updates.items():
            changes.note(f"record {name}")
            if not module.check_mode:
                store.save_node(node)
        for name in leaving:
            changes.note(f"forget {name}")
            if not module.check_mode:
                store.forget_node(name)
    for_standbys = files if module.params["settings"]["standbys"] else {}
    return {
        "pending": [f"the new resources of {some_of(busy)} wait until no job runs there"] if busy else [],
        "reshaped": reshaped,
        "files": [{"path": str(install.DIRECTORY / name), "content": text} for name, text in for_standbys.items()],
    }


def configure(module: AnsibleModule, files: dict[str, str], changes: Changes) -> None:
    installed = install.read_installed(list(files))
    changed = {name: text for name, text in files.items() if installed.get(name) != text}
    watched = [str(install.DIRECTORY / name) for name in files]
    unit = Unit("slurmctld")
    restart = not unit.active or unit.started_before(module.params["watch"])
    if not (changed or restart or unit.runs_on_older(watched)):
        return
    if unit.exists:
        install.check_syntax(files)
    elif not module.check_mode:
        raise Refusal("slurmctld is not installed on the controller. Mend the error above, and run on that host too.")
    if unit.active:
        before, after = install.loaded_conf(), files["slurm.conf"]
        if threats := safety.threats_to_jobs(before, after, commands.jobs()):
            raise Refusal(f"The configuration stays as it is: {'; '.join(threats)}. Let them end, or undo that change.")
        restart = restart or bool(safety.changed_restart_keys(before, after))
    if not module.check_mode:
        # slurmctld reads what plugstack.conf includes, and stalls on a file that is missing.
        if not config.HOST_PLUGSTACK.exists():
            write_atomically(config.HOST_PLUGSTACK, b"", 0o644)
        install.make_state_directory(config.state_directory(module.params["settings"]["conf"]))
        install.put_in_force(changed, watched, restart)
    for name, text in changed.items():
        changes.note_text(str(install.DIRECTORY / name), installed.get(name, ""), text)
    changes.note("restart slurmctld" if restart else "reconfigure slurmctld")


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
