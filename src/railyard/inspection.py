"""`railyard inspect`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from railyard.module_utils.topology import inspection

KINDS = {"nccl-topology": inspection.inspect_nccl_topology, "ibnetdiscover": inspection.inspect_ibnetdiscover}
EXIT_STATUS = {"pass": 0, "warn": 0, "fail": 1, "unknown": 2}
MAX_BYTES = 256 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 0 for pass or warn, 1 for fail and 2 for unknown."
    parser.add_argument("kind", choices=KINDS, metavar="KIND", help=" or ".join(KINDS))
    parser.add_argument("file", metavar="FILE", help="- for standard input")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def judge(kind: str, name: str) -> dict[str, Any]:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        return {"verdict": "unknown", "findings": [f"{name} cannot be read: {error.strerror}"]}
    if len(data) > MAX_BYTES:
        return {"verdict": "unknown", "findings": [f"{name} is larger than 256 MiB"]}
    return KINDS[kind](data)


def main(arguments: argparse.Namespace) -> int:
    result = judge(arguments.kind, arguments.file)
    if arguments.json:
        print(json.dumps(result))
    else:
        print(*(f"{key}: {value}" for key, value in result.items() if key != "findings"), sep="\n")
        for finding in result["findings"]:
            print(f"- {finding}")
    return EXIT_STATUS[result["verdict"]]
