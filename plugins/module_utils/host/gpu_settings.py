"""Applies the GPU and CPU settings that a reboot forgets.

This file is installed on GPU nodes as a program, so it imports nothing of Railyard's. With --check it only
lists what differs. With --validate FILE it only tests whether this host can have those settings.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

SETTINGS = Path("/etc/railyard/gpu-settings.json")
FIELDS = "index,persistence_mode,compute_mode,power.limit,power.default_limit,power.min_limit,power.max_limit"
ACS_CONTROL = "ECAP_ACS+0x6.w"
SECONDS = 120


def ask(*argv: str) -> str:
    done = subprocess.run(argv, capture_output=True, text=True, timeout=SECONDS, check=False)
    if done.returncode:
        sys.exit(f"`{' '.join(argv)}` failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout


def gpu_commands(report: str, settings: dict[str, Any]) -> list[list[str]]:
    commands = []
    for row in report.splitlines():
        index, persistence, mode, *power = (field.strip() for field in row.split(","))
        if persistence == "Disabled":
            commands.append(["nvidia-smi", "-i", index, "-pm", "1"])
        if mode.lower() != settings["compute_mode"]:
            commands.append(["nvidia-smi", "-i", index, "-c", settings["compute_mode"].upper()])
        if settings["power_limit"] and (watts := _watts(settings["power_limit"], power)) != round(float(power[0])):
            commands.append(["nvidia-smi", "-i", index, "-pl", str(watts)])
    return commands


def _watts(limit: str, power: list[str]) -> int:
    try:
        _, default, lowest, highest = map(float, power)
    except ValueError:
        sys.exit("These GPUs have no power limit to set. Remove nvidia_power_limit.")
    watts = round(default * int(limit[:-1]) / 100) if limit.endswith("%") else int(limit)
    if not lowest <= watts <= highest:
        sys.exit(f"nvidia_power_limit comes to {watts} W. Choose {lowest:.0f} to {highest:.0f} W.")
    return watts


def governor_files(sysfs: Path, governor: str) -> list[Path]:
    files = sorted(sysfs.glob("devices/system/cpu/cpufreq/policy*/scaling_governor"))
    offered = files[0].with_name("scaling_available_governors").read_text().split() if files else []
    if governor not in offered:
        sys.exit(f"nvidia_cpu_governor cannot be {governor}. This host offers: {', '.join(offered) or 'none'}.")
    return [path for path in files if path.read_text().strip() != governor]


def acs_commands(sysfs: Path) -> list[list[str]]:
    commands = []
    for device in sorted(sysfs.glob("bus/pci/devices/*")):
        if (device / "class").read_text().startswith("0x0604"):
            # setpci fails on a bridge that has no ACS.
            read = subprocess.run(["setpci", "-s", device.name, ACS_CONTROL], capture_output=True, check=False)
            if read.returncode == 0 and int(read.stdout.strip() or b"0", 16):
                commands.append(["setpci", "-s", device.name, f"{ACS_CONTROL}=0000"])
    return commands


def main(arguments: list[str]) -> int:
    validate = arguments[:1] == ["--validate"]
    settings = json.loads((Path(arguments[1]) if validate else SETTINGS).read_text())
    sysfs, governor = Path(settings["sysfs"]), settings["cpu_governor"]
    commands = gpu_commands(ask("nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv,noheader,nounits"), settings)
    commands += acs_commands(sysfs) if settings["disable_acs"] else []
    files = governor_files(sysfs, governor) if governor else []
    if validate:
        return 0
    for line in [*map(" ".join, commands), *(f"echo {governor} > {path}" for path in files)]:
        print(line)
    if arguments == ["--check"]:
        return int(bool(commands or files))
    for command in commands:
        ask(*command)
    for path in files:
        path.write_text(governor)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
