"""`railyard init`: copies an example inventory, and says what to run next."""

from __future__ import annotations

import argparse
import shlex
import shutil
from pathlib import Path

from railyard.errors import RailyardError

STARTERS = Path(__file__).parent / "starter"
# Sources whose machines `railyard run provision` gets, and those among them whose provider runs Slurm.
PROVISIONED = ("gcp", "maas", "tir", "together")
MANAGED_SLURM = ("tir", "together")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR")
    parser.add_argument(
        "--from",
        dest="source",
        choices=sorted(entry.name for entry in STARTERS.iterdir()),
        default="static",
        help="where the list of hosts comes from (default: static)",
    )


def main(arguments: argparse.Namespace) -> int:
    starter, directory = STARTERS / arguments.source, arguments.directory
    targets = [directory / path.relative_to(starter) for path in sorted(starter.rglob("*.*"))]
    if taken := [str(target) for target in targets if target.exists()]:
        raise RailyardError(f"Nothing was written, to keep {' and '.join(taken)}. Choose another directory.")
    shutil.copytree(starter, directory, dirs_exist_ok=True, copy_function=shutil.copyfile)
    inventory_files = [target for target in targets if target.parent == directory and target.suffix == ".yml"]
    print(f"Wrote {' and '.join(map(str, targets))}. Edit them, then run:")
    for command in next_commands(arguments.source, directory, inventory_files):
        print(f"  {shlex.join(command)}")
    return 0


def next_commands(source: str, directory: Path, inventory_files: list[Path]) -> list[list[str]]:
    commands = []
    if source == "terraform":
        program = "terraform" if shutil.which("terraform") and not shutil.which("tofu") else "tofu"
        commands += [[program, f"-chdir={directory}", verb] for verb in ("init", "apply")]
    playbooks = ["provision"] if source in PROVISIONED else []
    if source not in MANAGED_SLURM:
        playbooks += ["preflight", "site"]
    inventory = [word for path in inventory_files for word in ("-i", str(path))]
    return commands + [["railyard", "run", playbook, *inventory] for playbook in playbooks]
