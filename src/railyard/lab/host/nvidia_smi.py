#!/usr/bin/python3
"""The lab's simulated nvidia-smi. It answers `-L` and `-q -x`, and refuses everything else."""

from __future__ import annotations

import errno
import json
import os
import sys
from pathlib import Path
from typing import Any

EXIT_BAD_ARGUMENT = 2
EXIT_NO_DEVICE = 6


def may_open(gpu: dict[str, Any]) -> bool:
    """Like the real program, show only what the kernel lets this process open."""
    try:
        os.close(os.open(f"/dev/nvidia{gpu['minor']}", os.O_RDWR))
    except OSError as error:
        # ENXIO: the cgroup allowed it, and there is no driver behind the node.
        return error.errno == errno.ENXIO
    return True


def as_xml(gpus: list[dict[str, Any]]) -> str:
    lines = [
        '<?xml version="1.0" ?>',
        "<nvidia_smi_log>",
        f"\t<driver_version>{gpus[0]['driver_version']}</driver_version>",
        f"\t<attached_gpus>{len(gpus)}</attached_gpus>",
    ]
    for gpu in gpus:
        lines += [
            f'\t<gpu id="0000{gpu["bus_id"].upper()}">',
            f"\t\t<product_name>{gpu['name']}</product_name>",
            f"\t\t<uuid>{gpu['uuid']}</uuid>",
            f"\t\t<minor_number>{gpu['minor']}</minor_number>",
            f"\t\t<fb_memory_usage><total>{gpu['memory_mib']} MiB</total></fb_memory_usage>",
            "\t</gpu>",
        ]
    return "\n".join([*lines, "</nvidia_smi_log>"])


def as_list(gpus: list[dict[str, Any]]) -> str:
    return "\n".join(f"GPU {index}: {gpu['name']} (UUID: {gpu['uuid']})" for index, gpu in enumerate(gpus))


def main(arguments: list[str]) -> int:
    render = {("-L",): as_list, ("--list-gpus",): as_list, ("-q", "-x"): as_xml}.get(tuple(sorted(arguments)))
    if render is None:
        print("This simulated nvidia-smi answers only -L and -q -x.", file=sys.stderr)
        return EXIT_BAD_ARGUMENT
    gpus = [gpu for gpu in json.loads(Path("/opt/railyard-lab/gpus.json").read_text()) if may_open(gpu)]
    if not gpus:
        print("No devices were found")
        return EXIT_NO_DEVICE
    print(render(gpus))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
