#!/usr/bin/python3
"""The lab's simulated nvidia-smi. It answers `-L` and what Railyard asks, and refuses everything else."""

from __future__ import annotations

import errno
import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path
from typing import Any

EXIT_BAD_ARGUMENT = 2
EXIT_NO_PERMISSION = 4
EXIT_NO_DEVICE = 6
EXIT_MISMATCH = 18
FAULTS = {fault.name for fault in Path("/opt/railyard-lab").glob("faults/*")}
# In /run, so that a reboot forgets them.
SETTINGS = Path("/run/railyard-lab/gpu-settings.json")
# A test makes a GPU look busy with a file here that is named for its minor number.
LOADS = Path("/run/railyard-lab/load")
MODES = {"DEFAULT": "Default", "EXCLUSIVE_PROCESS": "Exclusive_Process", "PROHIBITED": "Prohibited"}


def may_open(gpu: dict[str, Any]) -> bool:
    """Whether the kernel lets this process open the GPU. Like the real program, this one shows only those GPUs."""
    try:
        os.close(os.open(f"/dev/nvidia{gpu['minor']}", os.O_RDWR))
    except OSError as error:
        # ENXIO: the cgroup allowed it, and there is no driver behind the node.
        return error.errno == errno.ENXIO
    return True


def health_lines(faults: set[str]) -> list[str]:
    values: dict[str, dict[str, object]] = {
        "pci/pci_gpu_link_info/link_widths": {
            "max_link_width": "16x",
            "current_link_width": "8x" if "pcie-width" in faults else "16x",
        },
        "fabric": {"state": "In Progress" if "fabric" in faults else "Completed", "status": "Success"},
        "clocks_event_reasons": {"clocks_event_reason_hw_slowdown": "Active" if "slowdown" in faults else "Not Active"},
        "ecc_errors/volatile": {"dram_uncorrectable": 2 if "ecc" in faults else 0},
        "remapped_rows": {"remapped_row_failure": "Yes" if "remap-failure" in faults else "No"},
    }
    lines = []
    for path, leaves in values.items():
        text = "".join(f"<{tag}>{value}</{tag}>" for tag, value in leaves.items())
        for tag in reversed(path.split("/")):
            text = f"<{tag}>{text}</{tag}>"
        lines.append(f"\t\t{text}")
    return lines


def as_links(gpus: list[dict[str, Any]]) -> str:
    lines = []
    for gpu, heading in zip(gpus, as_list(gpus).splitlines(), strict=True):
        speeds = ["<inactive>" if "nvlink" in FAULTS and gpu["minor"] == 0 else "26.562 GB/s", *["26.562 GB/s"] * 17]
        lines += [heading, *(f"\t Link {number}: {speed}" for number, speed in enumerate(speeds))]
    return "\n".join(lines)


def load_of(gpu: dict[str, Any]) -> list[str]:
    """The percentage of time that it is busy, and its used memory in MiB."""
    load = LOADS / str(gpu["minor"])
    return load.read_text().split() if load.exists() else ["0", "0"]


def as_xml(gpus: list[dict[str, Any]]) -> str:
    lines = [
        '<?xml version="1.0" ?>',
        "<nvidia_smi_log>",
        f"\t<driver_version>{gpus[0]['driver_version']}</driver_version>",
        f"\t<attached_gpus>{len(gpus)}</attached_gpus>",
    ]
    for gpu in gpus:
        busy, used = load_of(gpu)
        lines += [
            f'\t<gpu id="0000{gpu["bus_id"].upper()}">',
            f"\t\t<product_name>{gpu['name']}</product_name>",
            f"\t\t<serial>SIM{zlib.crc32(gpu['uuid'].encode()):010}</serial>",
            f"\t\t<gpu_module_id>{gpu['minor'] + 1}</gpu_module_id>",
            f"\t\t<uuid>{gpu['uuid']}</uuid>",
            f"\t\t<minor_number>{gpu['minor']}</minor_number>",
            "\t\t<vbios_version>00.00.00.00.00</vbios_version>",
            f"\t\t<fb_memory_usage><total>{gpu['memory_mib']} MiB</total><used>{used} MiB</used></fb_memory_usage>",
            f"\t\t<utilization><gpu_util>{busy} %</gpu_util></utilization>",
            *health_lines(FAULTS if gpu["minor"] == 0 else set()),
            "\t</gpu>",
        ]
    return "\n".join([*lines, "</nvidia_smi_log>"])


def as_list(gpus: list[dict[str, Any]]) -> str:
    return "\n".join(f"GPU {index}: {gpu['name']} (UUID: {gpu['uuid']})" for index, gpu in enumerate(gpus))


def read_settings(gpus: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    changed = json.loads(SETTINGS.read_text()) if SETTINGS.exists() else {}
    return {
        str(index): {
            "index": str(index),
            "persistence_mode": "Disabled",
            "compute_mode": "Default",
            **{f"power.{name}limit": f"{gpu['max_watts']:.2f}" for name in ("", "default_", "max_")},
            "power.min_limit": f"{gpu['min_watts']:.2f}",
            **changed.get(gpu["uuid"], {}),
        }
        for index, gpu in enumerate(gpus)
    }


def change(gpus: list[dict[str, Any]], index: str, option: str, value: str) -> int:
    """Applies one setting to one GPU, and returns the exit status."""
    settings = read_settings(gpus)
    gpu = gpus[int(index)]
    if option == "-pm":
        settings[index]["persistence_mode"] = {"0": "Disabled", "1": "Enabled"}[value]
    elif option == "-c":
        settings[index]["compute_mode"] = MODES[value]
    elif option == "-pl" and gpu["min_watts"] <= float(value) <= gpu["max_watts"]:
        settings[index]["power.limit"] = f"{float(value):.2f}"
    else:
        raise ValueError(value)
    if os.geteuid():
        return EXIT_NO_PERMISSION
    SETTINGS.parent.mkdir(exist_ok=True)
    SETTINGS.write_text(json.dumps({gpu["uuid"]: row for gpu, row in zip(gpus, settings.values(), strict=True)}))
    return 0


def reset() -> int:
    if os.geteuid():
        return EXIT_NO_PERMISSION
    SETTINGS.unlink(missing_ok=True)
    return subprocess.run(["/opt/railyard-lab/remedies.py", "reset"], check=False).returncode


def answer(gpus: list[dict[str, Any]], arguments: list[str]) -> int:
    match arguments:
        case ["-L"] | ["--list-gpus"]:
            print(as_list(gpus))
        case ["-q", "-x"] | ["-x", "-q"]:
            print(as_xml(gpus))
        case ["nvlink", "-s"]:
            print(as_links(gpus))
        case ["--gpu-reset"] | ["-r"]:
            return reset()
        case ["-i", index, option, value]:
            return change(gpus, index, option, value)
        case [query, "--format=csv,noheader,nounits"] if query.startswith("--query-gpu="):
            fields = query.partition("=")[2].split(",")
            print("\n".join(", ".join(row[field] for field in fields) for row in read_settings(gpus).values()))
        case _:
            raise ValueError(arguments)
    return 0


def main(arguments: list[str]) -> int:
    while Path("/opt/railyard-lab/faults/hung-tool").exists():
        time.sleep(1)
    if "driver-mismatch" in FAULTS:
        print("Failed to initialize NVML: Driver/library version mismatch")
        return EXIT_MISMATCH
    module = Path("/sys/module/nvidia/version")
    loaded = {"driver_version": module.read_text().strip()} if module.exists() else {}
    gpus = [gpu | loaded for gpu in json.loads(Path("/opt/railyard-lab/gpus.json").read_text()) if may_open(gpu)]
    if not gpus:
        print("No devices were found")
        return EXIT_NO_DEVICE
    try:
        return answer(gpus, arguments)
    except (ValueError, LookupError):
        print("This simulated nvidia-smi answers only -L, -q -x and a few queries and settings.", file=sys.stderr)
        return EXIT_BAD_ARGUMENT


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
