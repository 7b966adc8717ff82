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
    targets = [directory / path.relative_to(starter) for path in sorted(starter.rglob("*.yml"))]
    if taken := [str(target) for target in targets if target.exists()]:
        raise RailyardError(f"Nothing was written, to keep {' and '.join(taken)}. Choose another directory.")
    shutil.copytree(starter, directory, dirs_exist_ok=True, copy_function=shutil.copyfile)
    inventory = shlex.quote(str(directory / "hosts.yml"))
    print(f"Wrote {' and '.join(map(str, targets))}. List your hosts there, then run:")
    print(f"  railyard run preflight -i {inventory}\n  railyard run site -i {inventory}")
    return 0
