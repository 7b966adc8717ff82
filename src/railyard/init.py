"""`railyard init`."""

from __future__ import annotations

import argparse
import shlex
import shutil
from pathlib import Path

from railyard.errors import RailyardError

STARTERS = Path(__file__).parent / "starter"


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
    sources = sorted(str(target) for target in targets if target.parent == directory and target.suffix == ".yml")
    inventory = shlex.join(word for source in sources for word in ("-i", source))
    print(f"Wrote {' and '.join(map(str, targets))}. Edit them, then run:")
    if f"provision_{arguments.source}" in (starter / "group_vars/all.yml").read_text():
        print(f"  railyard run provision {inventory}")
    print(f"  railyard run preflight {inventory}\n  railyard run site {inventory}")
    return 0
