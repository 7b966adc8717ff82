"""From installed driver packages to a driver that answers."""

from __future__ import annotations

import re
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..hardware import nvidia_smi
from ..versions import dkms

MODULE_NAME = re.compile(r"nvidia(-current)?(-open)?\.ko(\.(gz|xz|zst))?")


def check_built(kernel: str, install_error: str | None) -> None:
    if any(MODULE_NAME.fullmatch(path.name) for path in Path("/lib/modules", kernel).rglob("nvidia*.ko*")):
        return
    logs = Path("/var/lib/dkms").glob("nvidia*/*/build/make.log")
    newest = max(logs, key=lambda path: path.stat().st_mtime, default=None)
    if install_error and newest is None:
        raise Refusal(install_error)
    log = newest.read_text(errors="replace") if newest else None
    raise Refusal(dkms.explain(kernel, log, Path("/lib/modules", kernel, "build").exists()))


def load(branch: int) -> tuple[str | None, str]:
    """Returns the version that answers, or None and the reason."""
    if Path("/sys/module/nouveau").exists():
        return None, "nouveau holds the GPUs"
    loading = programs.run(["modprobe", "nvidia"], 300)
    if loading.status:
        return None, loading.complaint
    try:
        version = nvidia_smi.query().version or ""
    except Refusal as error:
        return None, str(error)
    # A retired branch's packages lead to a newer branch, so their names prove nothing.
    if not version.startswith(f"{branch}."):
        raise Refusal(
            f"The packages of driver {branch} gave driver {version}. Set nvidia_driver_branch to that branch."
        )
    return version, ""
