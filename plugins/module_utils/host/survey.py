"""Reads a host's hardware and the state of its system. It changes nothing."""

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
from ..hardware import nvidia_smi, processors, sysfs
from ..hardware.catalog import NVIDIA
from ..hardware.nvidia_smi import DriverView
from ..hardware.sysfs import read_text
from ..records import Gpu, Machine, Status
from ..text import HEADER
from . import monitoring_parts, operator_access
from .packages import installed_versions

CLUSTER_ID_FILE = Path("/etc/railyard/cluster-id")
# Where packages, older packages and builds from source keep it.
SLURM_CONFS = [
    Path(folder, "slurm.conf") for folder in ("/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/opt/slurm/etc")
]
SSH_HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"
TIME_DAEMONS = ("chrony", "ntpsec", "openntpd", "systemd-timesyncd")


def read_machine(sysfs_root: Path) -> tuple[Machine, DriverView, str | None]:
    """Returns the host's hardware, what nvidia-smi reported, and nvidia-smi's error if it failed."""
    release = dict(re.findall(r'^(\w+)="?([^"\n]*)', read_text(Path("/etc/os-release")), re.MULTILINE))
    model = re.search(r"^model name\s*: (.*)", read_text(Path("/proc/cpuinfo")), re.MULTILINE)
    devices = sysfs.read_devices(sysfs_root)
    view, driver_error = DriverView(None, {}), None
    if any(gpu["vendor"] == NVIDIA for gpu in devices.gpus):
        try:
            view = nvidia_smi.query()
        except Refusal as error:
            driver_error = str(error)
    _add_driver_view(devices.gpus, view)
    machine = Machine(
        machine_id=read_text(Path("/etc/machine-id")),
        os=release.get("ID", "unknown"),
        os_version=release.get("VERSION_ID") or release.get("VERSION_CODENAME", ""),
        kernel=platform.release(),
        architecture=platform.machine(),
        virtual=_is_virtual(),
        secure_boot=_has_secure_boot(sysfs_root),
        cpu=processors.read_cpu(sysfs_root, model[1] if model else platform.machine()),
        memory_mib=processors.read_cpu_memory_mib(sysfs_root, devices.gpus) or _all_memory_mib(),
        numa_cpus=processors.read_numa_cpus(sysfs_root),
        numa_sockets=processors.read_numa_sockets(sysfs_root),
        gpus=devices.gpus,
        nvswitches=devices.nvswitches,
        adapters=devices.adapters,
        driver_version=view.version,
    )
    return machine, view, driver_error


def read_status() -> Status:
    """Returns the facts that may differ from run to run, such as addresses, users, free space and Slurm's state."""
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
        var_is_separate=os.stat("/").st_dev != os.stat("/var").st_dev,
        addresses={address: name for name, link in addresses.items() for address in link},
        default_address=next(iter(on_default_route), None),
        user_ids={row[0]: [int(row[2]), int(row[3])] for row in _table("/etc/passwd")},
        group_ids={row[0]: int(row[2]) for row in _table("/etc/group")},
        sudo_user=os.environ.get("SUDO_USER"),
        operator=operator_access.read(),
        monitoring_parts=monitoring_parts.present(),
        has_systemd=Path("/run/systemd/system").is_dir(),
        time_daemon=next((name for name in TIME_DAEMONS if name in packages), None),
        slurm_version=packages.get("slurm-smd") or packages.get("slurm-wlm-basic-plugins"),
        slurm_is_schedmd="slurm-smd" in packages,
        slurm_running="active" in daemons.stdout.split(),
        foreign_slurm_conf=next((str(path) for path in SLURM_CONFS if _is_foreign(path)), None),
        ssh_host_key=" ".join(programs.run(["ssh-keygen", "-y", "-f", SSH_HOST_KEY]).stdout.split()[:2]) or None,
        cluster_id=read_text(CLUSTER_ID_FILE) or None,
        clock=time.time(),
    )


def _is_foreign(slurm_conf: Path) -> bool:
    return bool(text := read_text(slurm_conf)) and not text.startswith(HEADER.strip())


def _all_memory_mib() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20


def _add_driver_view(gpus: list[Gpu], view: DriverView) -> None:
    for gpu in gpus:
        if seen := view.gpus.get(gpu["bus_id"]):
            gpu["minor"], gpu["uuid"], gpu["name"] = seen


def _is_virtual() -> bool:
    """Whether this is a virtual machine. A container never counts as one, whatever the machine around it is."""
    in_vm, in_container = (programs.run(["systemd-detect-virt", kind]).status == 0 for kind in ("--vm", "--container"))
    return in_vm and not in_container


def _has_secure_boot(sysfs_root: Path) -> bool:
    # Four bytes of attributes, then the value.
    return any(path.read_bytes()[4:5] == b"\1" for path in sysfs_root.glob("firmware/efi/efivars/SecureBoot-*"))


def _ip(*words: str) -> list[dict[str, Any]]:
    return list(json.loads(programs.run(["ip", "-json", "-4", *words]).stdout or "[]"))


def _table(path: str) -> list[list[str]]:
    rows = (line.split(":") for line in read_text(Path(path)).splitlines())
    return [row for row in rows if len(row) > 3 and row[2].isdigit()]
