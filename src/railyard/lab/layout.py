"""A lab's names, addresses and files."""

from __future__ import annotations

import ipaddress
import os
import re
from dataclasses import dataclass
from pathlib import Path

from railyard.errors import RailyardError

MAX_GPU_NODES = 200
SUDO_USER = "deploy"
DEMO_USER = "researcher"
PROXY_PORT = 3142


@dataclass(frozen=True)
class Layout:
    """The names and paths of one lab, which all follow from its name."""

    name: str
    directory: Path

    @classmethod
    def from_environment(cls) -> Layout:
        name = os.environ.get("RAILYARD_LAB") or "default"
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,19}", name):
            raise RailyardError(f"RAILYARD_LAB is {name!r}. Use up to 20 lower-case letters, digits and hyphens.")
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state").absolute()
        return cls(name, state / f"railyard-lab-{name}")

    @property
    def prefix(self) -> str:
        return f"railyard-{self.name}"

    @property
    def label(self) -> str:
        return f"railyard.lab={self.name}"

    @property
    def cache(self) -> Path:
        return self.directory / "cache"

    @property
    def mirror(self) -> Path:
        return self.directory / "mirror"

    @property
    def fabric(self) -> Path:
        """A directory that all hosts mount, which lists each host's faults for the simulated network tests."""
        return self.directory / "fabric"

    @property
    def home_volume(self) -> str:
        return f"{self.prefix}.home"

    @property
    def inventory(self) -> Path:
        return self.directory / "hosts.yml"

    @property
    def ssh_key(self) -> Path:
        return self.directory / "id_ed25519"

    @property
    def known_hosts(self) -> Path:
        return self.directory / "known_hosts"

    def container(self, host: str) -> str:
        return f"{self.prefix}.{host}"

    def ssh_options(self) -> list[str]:
        return [
            *("-F", "/dev/null"),
            *("-o", f'UserKnownHostsFile="{self.known_hosts}"'),
            *("-o", "StrictHostKeyChecking=yes"),
            *("-o", "IdentitiesOnly=yes"),
        ]


def host_names(gpu_nodes: int) -> list[str]:
    if not 1 <= gpu_nodes <= MAX_GPU_NODES:
        raise RailyardError(f"--nodes is {gpu_nodes}. Choose 1 to {MAX_GPU_NODES}.")
    return ["ctl", "login", *(f"gpu{number:02}" for number in range(1, gpu_nodes + 1))]


def gateway(subnet: str) -> str:
    return str(ipaddress.ip_network(subnet)[1])


def address(subnet: str, host: str) -> str:
    offset = {"ctl": 2, "login": 3, "kube": 4, "kube2": 5, "kube3": 6}.get(host) or 10 + int(host.removeprefix("gpu"))
    return str(ipaddress.ip_network(subnet)[offset])
