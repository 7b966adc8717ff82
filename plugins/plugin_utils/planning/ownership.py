"""Which services Railyard installed, and so may stop when their variable is turned off."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils.records import INSTALLED_MARKS
from .entries import File, Service
from .inputs import Host

# A package -> its units, in the order in which they stop.
UNITS = {
    "docker.io": ["docker.socket", "docker.service"],
    "containerd": ["containerd.service"],
    "opensm": ["opensm.service"],
    "nvidia-imex": ["nvidia-imex.service"],
    "lldpd": ["lldpd.service"],
    "datacenter-gpu-manager-4-core": ["nvidia-dcgm.service"],
}


def is_ours(host: Host, package: str) -> bool:
    return package in host.stack.get("own_packages", [])


def marks(host: Host, packages: Iterable[str]) -> list[File]:
    """To be written before the install: afterwards, nothing tells Railyard's package from the image's."""
    return [mark(name) for name in packages if name not in host.stack["packages"] or is_ours(host, name)]


def mark(name: str) -> File:
    return {"path": f"{INSTALLED_MARKS}/{name}", "content": f"Railyard installed {name}, and stops it when unwanted.\n"}


def to_stop(host: Host, unwanted: Iterable[str]) -> list[Service]:
    own = (name for name in unwanted if is_ours(host, name))
    return [{"name": unit, "state": "stopped"} for name in own for unit in UNITS[name]]
