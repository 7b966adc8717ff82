"""The repair service's settings, as site.yml writes them on the controller."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict, cast

from ..record_files import read_checked

FORMAT = 1
SETTINGS = Path("/etc/railyard/repair.json")
# One file for each node, which only root can read.
TARGETS = Path("/etc/railyard/repair-nodes")


class Settings(TypedDict):
    format: int
    dry_run: bool
    max_nodes: str
    max_per_week: int
    max_requeues: int
    many_nodes: int
    spare_nodes: int
    boot_seconds: int
    page_command: list[str]


class Bmc(TypedDict):
    # ipmi, redfish or maas.
    type: str
    address: str
    user: str
    system: str
    cipher_suite: int | None
    # In PEM. Empty for the system's own certificates.
    certificate: str


class Target(TypedDict):
    """A node that the service looks after."""

    format: int
    address: str
    # Where it listens: a port for its scheduler's daemon, and one for SSH.
    ports: list[int]
    # The remedies that it may get.
    steps: list[str]
    bmc: Bmc | None
    password: str | None


def load_settings() -> Settings:
    numbers = dict.fromkeys(("max_per_week", "max_requeues", "many_nodes", "spare_nodes", "boot_seconds"), int)
    fields = numbers | {"dry_run": bool, "max_nodes": str, "page_command": list}
    return cast(Settings, read_checked(SETTINGS, fields, "Run site.yml."))


def load_targets() -> dict[str, Target]:
    fields = {"address": str, "ports": list, "steps": list, "bmc": (dict, type(None)), "password": (str, type(None))}
    paths = sorted(TARGETS.glob("*.json"))
    return {path.stem: cast(Target, read_checked(path, fields, "Run site.yml with that node.")) for path in paths}
