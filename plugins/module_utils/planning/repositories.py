"""The apt repositories that a host needs, as arguments for railyard.gpu.ensure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..errors import Finding, Refusal
from ..versions import tables
from ..versions.choice import Cuda, Driver, Situation
from .inputs import Host

KEYS = "/etc/apt/keyrings"
KEYRING_PACKAGE = "cuda-keyring_1.1-1_all.deb"


class Repositories:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.downloads: list[dict[str, str | None]] = []
        self.commands: list[dict[str, Any]] = []
        self.files: list[dict[str, str]] = []
        self.warnings: list[Finding] = []

    def add_cuda(self, driver_origin: str) -> None:
        settings, system = self.host.settings, tables.system_of(self.host.machine)
        url = f"{settings['nvidia_repository_url'].rstrip('/')}/{system.repository_name}/{self._architectures()[0]}"
        if url not in self.host.stack["apt_urls"]:
            # Only the key is taken from NVIDIA's package: its source list would bypass a mirror.
            package, unpacked = f"{KEYS}/railyard-{KEYRING_PACKAGE}", f"{KEYS}/railyard-cuda"
            key = f"{unpacked}/usr/share/keyrings/cuda-archive-keyring.gpg"
            self.download(
                f"{url}/{KEYRING_PACKAGE}", package, settings["nvidia_keyring_sha256"], "nvidia_keyring_sha256"
            )
            self.commands.append({"run": ["dpkg-deb", "--extract", package, unpacked], "unless": ["test", "-s", key]})
            self.add_source("cuda", url, "/", key)
        # The driver and its companions must come from one origin, and both origins have some of the same names.
        if driver_origin != "existing":
            pin = f"Package: *\nPin: release l=NVIDIA CUDA\nPin-Priority: {600 if driver_origin == 'nvidia' else 400}\n"
            self.files.append({"path": "/etc/apt/preferences.d/railyard-cuda", "content": pin})

    def add_doca(self) -> None:
        settings, machine = self.host.settings, self.host.machine
        if not settings["rdma_doca_version"]:
            raise Refusal("rdma_stack is doca, but names no release. Set rdma_doca_version.")
        base, key = settings["rdma_doca_url"].rstrip("/"), f"{KEYS}/railyard-doca.asc"
        url = (
            f"{base}/{settings['rdma_doca_version']}/{machine['os']}{machine['os_version']}/{self._architectures()[1]}"
        )
        if url not in self.host.stack["apt_urls"]:
            self.download(f"{base}/GPG-KEY-Mellanox.pub", key, settings["rdma_doca_key_sha256"], "rdma_doca_key_sha256")
            self.add_source("doca", url, "./", key)

    def add_own(self, name: str, repository: dict[str, Any]) -> None:
        """One that the operator describes, with its key."""
        key = f"{KEYS}/railyard-{name}.asc"
        self.files.append({"path": key, "content": repository["key"]})
        self.add_source(name, repository["url"], repository["suite"], key, repository["components"])

    def download(self, url: str, path: str, sha256: str | None, checksum_variable: str) -> None:
        self.warn_unless_checked(url, sha256, checksum_variable)
        self.downloads.append({"url": url, "path": path, "sha256": sha256})

    def warn_unless_checked(self, url: str, sha256: str | None, checksum_variable: str) -> None:
        if not sha256:
            cause = f"{url} is fetched without a checksum"
            self.warnings.append(Finding(self.host.inventory_name, cause, f"Set {checksum_variable}."))

    def add_source(self, name: str, url: str, suite: str, key: str, components: Sequence[str] = ()) -> None:
        content = f"Types: deb\nURIs: {url}\nSuites: {suite}\nSigned-By: {key}\n"
        content += f"Components: {' '.join(components)}\n" * bool(components)
        self.files.append({"path": f"/etc/apt/sources.list.d/railyard-{name}.sources", "content": content})

    def _architectures(self) -> tuple[str, str]:
        architecture = self.host.machine["architecture"]
        if architecture not in tables.ARCHITECTURES:
            raise Refusal(f"NVIDIA has no packages for {architecture}. Use amd64 or arm64.")
        return tables.ARCHITECTURES[architecture]


def components(situation: Situation, driver: Driver, cuda: Cuda, installs_nccl: bool) -> list[str]:
    """Those of the system's own archive."""
    if situation.os != "debian":
        return ["restricted", "multiverse"] if driver.origin == "distribution" else []
    if driver.origin == "distribution" or (cuda.origin == "distribution" and cuda.toolkit):
        return ["contrib", "non-free", "non-free-firmware"]
    return ["contrib"] if driver.origin == "nvidia" or (cuda.origin == "distribution" and installs_nccl) else []
