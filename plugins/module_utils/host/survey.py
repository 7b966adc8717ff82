"""One read-only look at a host."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import time
from pathlib import Path
from typing import Any

from .. import programs
from ..errors import Refusal
from ..hardware import nvidia_smi, sysfs
from ..hardware.catalog import NVIDIA
from ..hardware.sysfs import read_text
from ..records import Gpu, Machine, Status
from .packages import installed_versions

CLUSTER_ID_FILE = Path("/etc/railyard/cluster-id")
TIME_DAEMONS = ("chrony", "ntpsec", "openntpd", "systemd-timesyncd")
NVIDIA_SMI_SECONDS = 90


def read_machine(sysfs_root: Path) -> tuple[Machine, str | None]:
    """Also returns why the driver could not be asked, if it could not."""
    release = dict(re.findall(r'^(\w+)="?([^"\n]*)', read_text(Path("/etc/os-release")), re.MULTILINE))
    model = re.search(r"^model name\s*: (.*)", read_text(Path("/proc/cpuinfo")), re.MULTILINE)
    devices = sysfs.read_devices(sysfs_root)
    driver_version = driver_error = None
    if any(gpu["vendor"] == NVIDIA for gpu in devices.gpus):
        try:
            driver_version = _ask_driver(devices.gpus)
        except Refusal as error:
            driver_error = str(error)
    machine = Machine(
        machine_id=read_text(Path("/etc/machine-id")),
        os=release.get("ID", "unknown"),
        os_version=release.get("VERSION_ID") or release.get("VERSION_CODENAME", ""),
        kernel=platform.release(),
        architecture=platform.machine(),
        cpu=sysfs.read_cpu(sysfs_root, model[1] if model else platform.machine()),
        memory_mib=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20,
        numa_cpus=sysfs.read_numa_cpus(sysfs_root),
        gpus=devices.gpus,
        nvswitches=devices.nvswitches,
        adapters=devices.adapters,
        driver_version=driver_version,
    )
    return machine, driver_error


def read_status() -> Status:
    packages = installed_versions([*TIME_DAEMONS, "slurm-smd", "slurm-wlm-basic-plugins"])
    daemons = programs.run(["systemctl", "is-active", "slurmd", "slurmctld", "sackd"])
    routes = _ip("route", "show", "default")
    addresses = {
        link["ifname"]: [entry["local"] for entry in link["addr_info"] if entry.get("scope") == "global"]
        for link in _ip("address", "show", "up")
        if "ifname" in link
    }
    on_default_route = [address for route in routes for address in addresses.get(route.get("dev"), [])]
    return Status(
        hostname=platform.node(),
        boot_id=read_text(Path("/proc/sys/kernel/random/boot_id")),
        free_mib={path: shutil.disk_usage(path).free // 2**20 for path in ("/", "/var")},
        addresses=[address for link in addresses.values() for address in link],
        default_address=next(iter(on_default_route), None),
        user_ids={row[0]: [int(row[2]), int(row[3])] for row in _table("/etc/passwd")},
        group_ids={row[0]: int(row[2]) for row in _table("/etc/group")},
        sudo_user=os.environ.get("SUDO_USER"),
        time_daemon=next((name for name in TIME_DAEMONS if name in packages), None),
        slurm_version=packages.get("slurm-smd") or packages.get("slurm-wlm-basic-plugins"),
        slurm_is_schedmd="slurm-smd" in packages,
        slurm_running="active" in daemons.stdout.split(),
        cluster_id=read_text(CLUSTER_ID_FILE) or None,
        clock=time.time(),
    )


def _ask_driver(gpus: list[Gpu]) -> str | None:
    view = nvidia_smi.parse_query(programs.output_of(["nvidia-smi", "-q", "-x"], NVIDIA_SMI_SECONDS))
    for gpu in gpus:
        if seen := view.gpus.get(gpu["bus_id"]):
            gpu["minor"], gpu["uuid"], gpu["name"] = seen
    return view.version


def _ip(*words: str) -> list[dict[str, Any]]:
    return list(json.loads(programs.run(["ip", "-json", "-4", *words]).stdout or "[]"))


def _table(path: str) -> list[list[str]]:
    rows = (line.split(":") for line in read_text(Path(path)).splitlines())
    return [row for row in rows if len(row) > 3 and row[2].isdigit()]
