"""The command `railyard inspect`, which judges the saved output of a diagnostic tool."""

from __future__ import annotations

import argparse
import io
import json
import sys
from pathlib import Path
from typing import Any

from railyard.module_utils.acceptance import dcgm, nccl_tests
from railyard.module_utils.health import gpus, kernel_log
from railyard.module_utils.text import encoding_of
from railyard.module_utils.topology import inspection
from railyard.module_utils.verdicts import EXIT_STATUS, Result, summed_up, worst

KINDS = ("nvidia-smi", "kernel-log", "dcgm-diag", "nccl-tests", "nccl-topology", "ibnetdiscover")
MAX_BYTES = 256 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 0 for pass or warn, 1 for fail and 2 for unknown."
    parser.add_argument("kind", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("file", metavar="FILE", help="- for standard input")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--min-busbw", type=float, metavar="GB/s", help="for nccl-tests: the mark at the largest size")


def judge(kind: str, name: str, min_busbw: float | None = None) -> dict[str, Any]:
    """Reads the file `name`, or standard input for "-", and returns its verdict, findings and figures."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            if kind == "kernel-log":
                return kernel_log.inspect(file)
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        return _unread(kind, f"{name} cannot be read: {error.strerror}")
    if len(data) > MAX_BYTES:
        return _unread(kind, f"{name} is larger than 256 MiB")
    return _judge_data(kind, data, min_busbw)


def _unread(kind: str, reason: str) -> dict[str, Any]:
    """Returns the verdict unknown, with the same keys that a readable file of this kind gives."""
    keys = kernel_log.inspect(io.BytesIO()) if kind == "kernel-log" else _judge_data(kind, b"", None)
    return keys | {"verdict": "unknown", "findings": [reason]}


def _judge_data(kind: str, data: bytes, min_busbw: float | None) -> dict[str, Any]:
    if kind == "nccl-topology":
        return inspection.inspect_nccl_topology(data)
    if kind == "ibnetdiscover":
        return inspection.inspect_ibnetdiscover(data)
    # A crash leaves zero bytes in a file, and they must hide nothing.
    text = data.decode(encoding_of(data), errors="replace").replace("\0", "")
    if kind == "dcgm-diag":
        return summed_up(dcgm.judge(text))
    if kind == "nvidia-smi":
        results, count = gpus.judge_xml(text)
        return summed_up(results, gpus=count)
    run = nccl_tests.parse(text)
    if worst(run.results) in ("pass", "warn") and min_busbw and (run.busbw or 0) < min_busbw:
        run.results.append(Result("nccl", "fail", f"{run.busbw} GB/s is below the mark of {min_busbw:g}"))
    return summed_up(run.results, busbw=run.busbw, largest_size=max(run.curve, default=None), ranks=run.ranks)


def main(arguments: argparse.Namespace) -> int:
    result = judge(arguments.kind, arguments.file, arguments.min_busbw)
    if arguments.json:
        print(json.dumps(result))
    else:
        print(*(f"{key}: {value}" for key, value in result.items() if key != "findings"), sep="\n")
        for finding in result["findings"]:
            print("-", "".join(character if character.isprintable() else " " for character in finding))
    return EXIT_STATUS[result["verdict"]]
