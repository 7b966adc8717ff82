"""Checks that the driver's kernel module was built, and loads it."""

from __future__ import annotations

import platform
import re
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..hardware import nvidia_smi
from ..versions import dkms
from ..versions.packages import driver_pin
from . import packages
from .stack_survey import MODULES, newest_kernel

MODULE_NAME = re.compile(r"nvidia(-current)?(-open)?\.ko(\.(gz|xz|zst))?")


def pin_to(package: str) -> str:
    """Pins all the driver's packages to the newest available version of this package, and returns that version."""
    if packages.lists_are_stale():
        packages.update_lists()
    version = packages.newest_offered(f"{package}=*").partition("=")[2].partition("-")[0]
    pin = driver_pin(version)
    write_atomically(Path(pin["path"]), pin["content"].encode(), 0o644)
    return version


def has_module(kernel: str) -> bool:
    return any(MODULE_NAME.fullmatch(path.name) for path in (MODULES / kernel).rglob("nvidia*.ko*"))


def kernel_for_signed_modules() -> str:
    """Returns the kernel that the next boot will start, and refuses if it has no NVIDIA module.

    Ubuntu's package of signed modules may just have installed that kernel.
    """
    kernel = newest_kernel() or platform.release()
    if not has_module(kernel):
        raise Refusal(
            f"Ubuntu's signed modules are not for {kernel}, the newest kernel here. "
            "Remove that kernel, or name the one to use in nvidia_kernel."
        )
    return kernel


def missing_extra_modules(kernel: str) -> list[str]:
    """Returns the linux-modules-extra package that the new kernel needs, if the running kernel has one.

    Ubuntu's signed modules install a kernel without it, which would boot with no RDMA drivers.
    """
    if not packages.installed([f"linux-modules-extra-{platform.release()}"]):
        return []
    return packages.missing([f"linux-modules-extra-{kernel}=*"])


def check_built(kernel: str, install_error: str | None) -> None:
    """Refuses, with the likely cause from DKMS's log, if the kernel has no NVIDIA module."""
    if has_module(kernel):
        return
    logs = Path("/var/lib/dkms").glob("nvidia*/*/build/make.log")
    newest = max(logs, key=lambda path: path.stat().st_mtime, default=None)
    if install_error and newest is None:
        raise Refusal(install_error)
    log = newest.read_text(errors="replace") if newest else None
    raise Refusal(dkms.explain(kernel, log, Path("/lib/modules", kernel, "build").exists()))


def load(branch: int) -> tuple[str | None, str]:
    """Loads the driver. Returns its version and an empty string, or None and the reason why it does not answer."""
    if Path("/sys/module/nouveau").exists():
        return None, "nouveau holds the GPUs"
    loading = programs.run(["modprobe", "nvidia"], 300)
    if loading.status:
        return None, loading.complaint
    try:
        version = nvidia_smi.query().version or ""
    except Refusal as error:
        return None, str(error)
    # A retired branch's packages install a newer branch, so only the loaded version shows which one this is.
    if not version.startswith(f"{branch}."):
        raise Refusal(
            f"The packages of driver {branch} gave driver {version}. Set nvidia_driver_branch to that branch."
        )
    return version, ""
