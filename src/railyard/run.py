"""`railyard run`: runs a playbook through ansible-runner, with Railyard's own display."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path

from railyard.errors import RailyardError
from railyard.events import DISPLAY_SETTINGS
from railyard.progress import Progress

_PACKAGE = Path(__file__).resolve().parent
# A checkout is the collection. The wheel has a copy beside this package.
_IN_CHECKOUT = (_PACKAGE.parents[1] / "galaxy.yml").exists()
COLLECTION = _PACKAGE.parents[1] if _IN_CHECKOUT else _PACKAGE.parent / "ansible_collections/railyard/gpu"
PROMPTING_OPTIONS = ("-k", "-K", "-J", "--step", "--ask-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Other options, such as --limit, --check, --diff and -e, go to ansible-playbook."
    parser.add_argument("playbook", metavar="PLAYBOOK", help="one of Railyard's, such as site or status, or a path")
    parser.add_argument(
        "-i",
        "--inventory",
        action="append",
        default=[],
        metavar="INVENTORY",
        help="a file or directory; may be repeated",
    )


def find_playbook(name: str) -> str:
    if Path(name).is_file():
        return str(Path(name).absolute())
    stem = name.removeprefix("railyard.gpu.").removesuffix(".yml")
    shipped = {path.stem: path for path in COLLECTION.glob("playbooks/[!_]*.yml")}
    if stem not in shipped:
        raise RailyardError(f"There is no playbook {name!r}. Choose {', '.join(sorted(shipped))}, or give a path.")
    return str(shipped[stem])


def ansible_environment() -> dict[str, str]:
    # The ansible-playbook beside this Python comes first, whether or not its environment is activated.
    environment = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])}
    others = os.environ.get("ANSIBLE_COLLECTIONS_PATH", "~/.ansible/collections:/usr/share/ansible/collections")
    own = COLLECTION / "collections" if _IN_CHECKOUT else _PACKAGE.parent
    environment["ANSIBLE_COLLECTIONS_PATH"] = os.pathsep.join([str(own), others])
    if "ANSIBLE_CONFIG" not in os.environ and not Path("ansible.cfg").exists():
        environment["ANSIBLE_CONFIG"] = str(COLLECTION / "ansible.cfg")
    return environment


def main(arguments: argparse.Namespace) -> int:
    import ansible_runner  # Slow to import, and only this command needs it.

    playbook = find_playbook(arguments.playbook)
    for inventory in arguments.inventory:
        if "," not in inventory and not Path(inventory).exists():
            raise RailyardError(f"The inventory {inventory} does not exist. `railyard init DIR` writes one.")
    if prompts := [option for option in arguments.ansible_options if option.startswith(PROMPTING_OPTIONS)]:
        raise RailyardError(
            f"{prompts[0]} asks a question, and `railyard run` cannot take the answer. Use ansible-playbook for it."
        )
    options = [word for inventory in arguments.inventory for word in ("-i", inventory)] + arguments.ansible_options
    progress = Progress(sys.stdout)
    # Giving ansible-runner a callback of our own turns off its handling of Ctrl-C, so that is done here.
    was_interrupted = ansible_runner.utils.signal_handler()

    def should_cancel() -> bool:
        progress.tick()
        return bool(was_interrupted and was_interrupted())

    with tempfile.TemporaryDirectory(prefix="railyard-") as scratch:
        runner = ansible_runner.run(
            private_data_dir=scratch,
            project_dir=os.getcwd(),
            playbook=playbook,
            cmdline=shlex.join(options),
            envvars=ansible_environment() | DISPLAY_SETTINGS,
            event_handler=progress.handle,
            cancel_callback=should_cancel,
            settings={"pexpect_timeout": 1},  # Seconds between calls of should_cancel.
            quiet=True,
            suppress_env_files=True,
        )
    progress.finish(runner.rc)
    return int(runner.rc)
