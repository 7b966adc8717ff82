"""Runs modules in this process, and inventories and playbooks through Ansible itself."""

import importlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils.module import Changes

ROOT = Path(__file__).resolve().parents[2]
# Well-formed, with 32 zero bytes for a key.
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"


def call(name, /, check=False, **arguments):
    module, changes = importlib.import_module(f"plugins.modules.{name}"), Changes()
    checked = ArgumentSpecValidator(module.ARGUMENTS).validate(arguments)
    assert not checked.error_messages
    return module.work(SimpleNamespace(params=checked.validated_parameters, check_mode=check), changes) | {
        "changes": changes.done
    }


def twice(name, /, **arguments):
    """Check mode must foresee a change, and a second run must find none."""
    foreseen, result = call(name, check=True, **arguments), call(name, **arguments)
    assert foreseen["changes"]
    assert result["changes"]
    assert call(name, **arguments)["changes"] == []
    return result | {"foreseen": " ".join(foreseen["changes"])}


def ansible(program, *words, ok=True, **environment):
    # Nothing of the developer's own accounts reaches it.
    clean = {name: os.environ[name] for name in ("PATH", "HOME")} | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *map(str, words)],
        cwd=ROOT,
        env=clean | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == ok, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def source(directory, name, **options):
    path = directory / f"{name}.yml"
    path.write_text(yaml.safe_dump({"plugin": f"railyard.gpu.{name}", **options}))
    return path


def inventory(*paths, **environment):
    """Returns the groups' hosts, and the hosts' variables."""
    listed = ansible("ansible-inventory", *(f"-i{path}" for path in paths), "--list", **environment).stdout
    groups = json.loads(listed, object_hook=lambda value: value.get("__ansible_unsafe", value))
    variables = groups.pop("_meta")["hostvars"]
    return {name: sorted(group.get("hosts", [])) for name, group in groups.items()}, variables


def ssh_settings(variables):
    """What the real ssh makes of a host's options. With -G it connects to nothing."""
    words = ["ssh", "-G", "-F", "/dev/null", *shlex.split(variables["ansible_ssh_common_args"]), "host.invalid"]
    printed = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout
    return dict(line.split(" ", 1) for line in printed.splitlines())


def play(playbook, *options, ok=True, **variables):
    done = ansible("ansible-playbook", f"playbooks/{playbook}.yml", *options, "-e", json.dumps(variables), ok=ok)
    return " ".join((done.stdout + done.stderr).split()).replace("''", "'")
