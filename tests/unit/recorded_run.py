"""Runs real playbooks and real roles on hosts that exist only as discovery's records.

Ansible, the planner and every template run as they always do. No module does: each call is written down and given a
canned answer. So this shows what the roles would ask of a host, and nothing about what a host then does.
"""

import dataclasses
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
RECORD = ("machine", "status", "stack", "storage", "driver_error")
ANSWERS = {
    "remember": {"encoded_key": "a2V5", "key_digest": "of the key", "cluster_id": "ours"},
    "nvidia_driver": {"version": "580.178.04"},
    "slurm_config": {"files": [], "checksum": "0"},
    "slurm_nodes": {"running": True, "nodes": 1, "nodes_in_service": 1, "gpus_in_service": 8, "job_is_due": False},
}


class Run:
    def __init__(self, process, calls):
        self.status, self.text = process.returncode, " ".join((process.stdout + process.stderr).split())
        self.calls = calls

    def of(self, host, module="ensure"):
        return [call["arguments"] for call in self.calls if (call["host"], call["module"]) == (host, module)]

    def packages(self, host):
        return [name for arguments in self.of(host) for name in arguments.get("packages", [])]

    def files(self, host):
        entries = (entry for arguments in self.of(host) for entry in arguments.get("files", []))
        return {entry["path"]: entry for entry in entries if entry.get("state", "file") == "file"}

    def roles(self, host):
        """In the order in which they first called a module."""
        return list(dict.fromkeys(call["role"].rpartition(".")[2] for call in self.calls if call["host"] == host))


def run(directory, playbook, hosts, *options, stored=None, variables=None, answers=None, later=(), root=ROOT):
    """`playbook` is a path or a list of plays. `later` has the records that a second discovery finds."""
    directory.mkdir(exist_ok=True)
    if not isinstance(playbook, str):
        (directory / "play.yml").write_text(yaml.safe_dump(playbook, sort_keys=False))
        playbook = str(directory / "play.yml")
    inventory = {"hosts": {host.inventory_name: None for host in hosts}, "children": {}, "vars": variables or {}}
    for host in hosts:
        for group in host.groups:
            inventory["children"].setdefault(group, {"hosts": {}})["hosts"][host.inventory_name] = None
    (directory / "hosts.yml").write_text(yaml.safe_dump({"all": inventory}))

    def records(members):
        return {host.inventory_name: {key: getattr(host, key) for key in RECORD} for host in members}

    world = {"first": records(hosts), "later": records([*hosts, *later]), "answers": ANSWERS | (answers or {})}
    (directory / "world.json").write_text(json.dumps(world | {"stored": stored and dataclasses.asdict(stored)}))
    (log := directory / "calls").write_text("")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    command = [sys.executable, __file__, directory, "-i", directory / "hosts.yml", playbook, *options]
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    process = subprocess.run(command, cwd=root, env=environment, check=False, **streams)
    return Run(process, [json.loads(line) for line in log.read_text().splitlines()])


def answer(world, module, host, arguments, variables):
    if module == "plan":
        return world["stored"] | {"status": world["stored"]["status"] | {"clock": time.time()}}
    if module != "discover":
        return {"changed": False} | world["answers"].get(module, {})
    record = world["later" if "preflight_discovered" in variables else "first"][host]
    found = record | {"status": record["status"] | {"clock": time.time()}, "holding": [], "change_mark": ""}
    if arguments.get("apt_question"):
        sound = {"asked": [], "problem": None, "pin_files": [], "unknown": None, "download_mib": 0, "install_mib": 0}
        return {"status": found["status"], "apt_answer": sound}
    return found | world["answers"].get("discover", {})


def main(directory, options):
    from ansible.cli.playbook import main as ansible_playbook
    from ansible.plugins.action import ActionBase

    world = json.loads((directory / "world.json").read_text())

    def execute_module(self, module_name=None, module_args=None, task_vars=None, **_):
        module, host = (module_name or self._task.action).rpartition(".")[2], task_vars["inventory_hostname"]
        arguments = self._task.args if module_args is None else module_args
        call = {"host": host, "module": module, "role": task_vars.get("role_name", ""), "arguments": arguments}
        with (directory / "calls").open("a") as log:
            log.write(json.dumps(call | {"delegate_to": self._task.delegate_to}) + "\n")
        by_role = world["answers"].get(f"{module} in {call['role'].rpartition('.')[2]}", {})
        by_task = world["answers"].get(f"{self._task.name} on {host}") or world["answers"].get(self._task.name, {})
        return answer(world, module, host, arguments, task_vars) | by_role | by_task

    def refuse(self, *arguments, **options):
        raise AssertionError("a recorded run reaches no host")

    ActionBase._execute_module, ActionBase._low_level_execute_command = execute_module, refuse
    ansible_playbook(["ansible-playbook", *options])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
