"""The `railyard` command."""

from __future__ import annotations

import argparse
import sys
from importlib.metadata import version

from railyard import init, inspection, report, run
from railyard.errors import RailyardError
from railyard.lab import cli as lab

COMMANDS = (
    ("init", init, "write a commented starter inventory"),
    ("run", run, "run a playbook with a progress display and a short summary"),
    ("inspect", inspection, "look for faults in saved tool output, a log or a topology file"),
    ("report", report, "on a login node of any Slurm cluster: write a page on where the GPU time went"),
    ("lab", lab, "run a cluster of containers with simulated GPUs"),
)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="railyard", description="Slurm GPU clusters with Ansible.")
    parser.add_argument("--version", action="version", version=f"railyard {version('railyard')}")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")
    for name, module, summary in COMMANDS:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.name != "run":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.ansible_options = [word for word in others if word != "--"]
    try:
        return int(arguments.main(arguments))
    except (RailyardError, OSError) as error:
        print(f"railyard: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
