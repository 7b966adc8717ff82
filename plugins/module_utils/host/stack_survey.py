"""One read-only look at a host's GPU and RDMA software."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import cast

from .. import programs
from ..hardware import sysfs
from ..hardware.nvidia_smi import DriverView
from ..hardware.sysfs import read_text
from ..records import DriverChoice, Machine, StackStatus
from ..store import read_record
from ..topology import lldp
from . import apt_sources
from .packages import CACHE, installed_versions

DRIVER_CHOICE_FILE = Path("/etc/railyard/nvidia-driver.json")
PACKAGES = (
    "nvidia-*",
    "cuda-drivers*",
    "datacenter-gpu-manager",
    "doca-ofed",
    "mlnx-ofed-kernel-*",
    "enroot",
    "libnvidia-container-tools",
)


def read_stack(sysfs_root: Path, machine: Machine, view: DriverView) -> StackStatus:
    banner = read_text(Path("/proc/driver/nvidia/version"))
    choice = read_record(DRIVER_CHOICE_FILE, DriverChoice) if DRIVER_CHOICE_FILE.exists() else None
    kernels = (path.name.removeprefix("vmlinuz-") for path in Path("/boot").glob("vmlinuz-[0-9]*"))
    bus_ids = (adapter["bus_id"] for adapter in machine["adapters"])
    return StackStatus(
        driver_choice=cast("DriverChoice | None", choice),
        has_nvidia_smi=shutil.which("nvidia-smi", path=programs.SYSTEM_PATH) is not None,
        driver_modules=("open" if "Open Kernel Module" in banner else "proprietary") if banner else None,
        counters_restricted="RmProfilingAdminOnly: 1" in read_text(Path("/proc/driver/nvidia/params")),
        fabric_incomplete=view.fabric_incomplete,
        packages=installed_versions(PACKAGES),
        ofed_loaded=Path("/sys/module/mlx_compat").exists(),
        newest_kernel=max(kernels, key=lambda name: [int(part) for part in re.findall(r"\d+", name)], default=None),
        apt_urls=apt_sources.foreign_urls(),
        active_adapters=[bus_id for bus_id in bus_ids if sysfs.active_rdma_name(sysfs_root, bus_id)],
        lldp_switches=lldp.switches_by_interface(programs.run(["lldpctl", "-f", "json"], 10).stdout),
        cached_files=[str(path) for path in Path(CACHE).glob("*")],
    )
