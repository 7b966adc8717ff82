"""Reads which GPU, RDMA and container software a host has. It changes nothing."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from .. import programs
from ..containers import enroot_files, hooks
from ..hardware import pcie, sysfs
from ..hardware.nvidia_smi import DriverView
from ..hardware.sysfs import read_text
from ..records import (
    INSTALLED_MARKS,
    IPOIB_AT_BOOT,
    JOB_COMMAND,
    LEDGER_AT_BOOT,
    MEMBER_SYNC,
    NFS_EXPORTED,
    OTHER_MODULE_COMMANDS,
    PERF_SETTINGS,
    QUOTAS,
    RDMA_NAMING_RULE,
    RECORDER_AT_BOOT,
    REPAIR_UNITS,
    SLURMD_DROP_IN,
    SSSD_CONF,
    TIMER_AT_BOOT,
    WORKSPACE_MARK,
    DriverChoice,
    Machine,
    StackStatus,
)
from ..store import read_record
from ..text import HEADER
from ..topology import lldp
from . import apt_sources, nccl_settings
from .packages import CACHE, installed_versions

DRIVER_CHOICE_FILE = Path("/etc/railyard/nvidia-driver.json")
# The packages that the planner needs to know about. It asks apt in every run about a planned one that is not listed.
PACKAGES = (
    *(
        "nvidia-*",
        "cuda-drivers*",
        "cuda-toolkit-*",
        "libcuda1",
        "datacenter-gpu-manager*",
        "libnvidia-container-tools",
    ),
    *("linux-headers-*", "linux-image-*", "linux-modules-*", "doca-ofed", "mlnx-ofed-kernel-*"),
    *("rdma-core", "ibverbs-*", "infiniband-diags", "perftest", "opensm", "lldpd", "lustre-client-*", "nfs-*"),
    *("slurm*", "sackd", "libpam-slurm-adopt", "libpmix-dev", "munge", "mariadb-server"),
    *("enroot", "docker*", "moby-engine", "containerd*", "chrony", "ntpsec", "openntpd", "systemd-timesyncd"),
    *("git", "nano", "python3-venv", "tmux", "lmod", "sssd-*", "libnss-sss", "libpam-sss", "sudo", "quota"),
    *("apptainer", "gdrdrv-dkms", "libgdrapi", "libnccl2"),
    *("runc", "moby-*", "containernetworking-plugins", "haproxy", "nftables", "iptables", "openssl"),
)
HOOKS = (
    *hooks.ENROOT,
    *hooks.DOCKER,
    *hooks.TCPXO,
    hooks.ENROOT_AT_BOOT,
    hooks.DOCKER_AT_BOOT,
    IPOIB_AT_BOOT,
    NFS_EXPORTED,
    *REPAIR_UNITS,
    LEDGER_AT_BOOT,
    RECORDER_AT_BOOT,
    JOB_COMMAND,
    *map(TIMER_AT_BOOT.format, (MEMBER_SYNC, QUOTAS)),
    SSSD_CONF,
    SLURMD_DROP_IN,
    WORKSPACE_MARK,
    PERF_SETTINGS,
    *OTHER_MODULE_COMMANDS,
)
BOOT, MODULES = Path("/boot"), Path("/lib/modules")


def read_stack(sysfs_root: Path, machine: Machine, view: DriverView, packages: Sequence[str] = ()) -> StackStatus:
    """Returns what the planner needs to know of that software. `packages` names extra packages to look for."""
    banner = read_text(Path("/proc/driver/nvidia/version"))
    choice = read_record(DRIVER_CHOICE_FILE, DriverChoice) if DRIVER_CHOICE_FILE.exists() else None
    bus_ids = [adapter["bus_id"] for adapter in machine["adapters"]]
    return StackStatus(
        driver_choice=cast("DriverChoice | None", choice),
        has_nvidia_smi=shutil.which("nvidia-smi", path=programs.SYSTEM_PATH) is not None,
        driver_modules=("open" if "Open Kernel Module" in banner else "proprietary") if banner else None,
        counters_restricted="RmProfilingAdminOnly: 1" in read_text(Path("/proc/driver/nvidia/params")),
        fabric_incomplete=view.fabric_incomplete,
        packages=installed_versions([*PACKAGES, *packages]),
        ofed_loaded=Path("/sys/module/mlx_compat").exists(),
        newest_kernel=newest_kernel(),
        apt_urls=apt_sources.foreign_urls(),
        active_adapters=[bus_id for bus_id in bus_ids if sysfs.active_rdma_name(sysfs_root, bus_id)],
        lldp_switches=lldp.switches_by_interface(programs.run(["lldpctl", "-f", "json"], 10).stdout),
        cached_files=[str(path) for path in Path(CACHE).glob("*")],
        pcie=pcie.read_pcie(sysfs_root, machine),
        lacks_rdma_modules=lacks_rdma_modules(MODULES / machine["kernel"]),
        port_guids={bus_id: guid for bus_id in bus_ids if (guid := sysfs.port_guid(sysfs_root, bus_id))},
        naming_rule=_author(Path(RDMA_NAMING_RULE)),
        foreign_nccl=nccl_settings.foreign_settings(read_text(nccl_settings.NCCL_CONF) + "\n"),
        foreign_enroot=enroot_files.foreign_settings(read_text(Path(enroot_files.ENROOT_CONF)) + "\n"),
        own_apt_urls=apt_sources.own_urls(),
        own_packages=sorted(path.name for path in Path(INSTALLED_MARKS).glob("*")),
        hooks=list(filter(is_in_force, HOOKS)),
        cuda_toolkits=cuda_toolkits(Path("/usr/local")),
        mig_gpus=view.mig_gpus,
    )


def newest_kernel() -> str | None:
    kernels = (path.name.removeprefix("vmlinuz-") for path in BOOT.glob("vmlinuz-[0-9]*"))
    return max(kernels, key=lambda name: [int(part) for part in re.findall(r"\d+", name)], default=None)


def cuda_toolkits(directory: Path) -> list[str]:
    names = (compiler.parents[1].name for compiler in directory.glob("cuda-*/bin/nvcc"))
    return sorted(found[1] for name in names if (found := re.fullmatch(r"cuda-(\d+\.\d+)", name)))


def lacks_rdma_modules(tree: Path) -> bool:
    """Whether this kernel's modules lack the RDMA drivers, which Ubuntu's cloud images keep in linux-modules-extra."""
    listed = read_text(tree / "modules.dep") + read_text(tree / "modules.builtin")
    return bool(listed) and not all(f"/{name}.ko" in listed for name in ("ib_umad", "mlx5_ib"))


def _author(path: Path) -> str:
    """Returns who wrote the file: railyard, foreign, or nobody if it does not exist."""
    if not os.path.lexists(path):
        return "nobody"
    return "railyard" if read_text(path).startswith(HEADER) else "foreign"


def is_in_force(hook: str) -> bool:
    """Whether this hook file is active.

    Pyxis's plugstack file always exists, and is active only when it is not empty.
    """
    return bool(read_text(Path(hook))) if hook == hooks.PLUGSTACK else os.path.lexists(hook)
