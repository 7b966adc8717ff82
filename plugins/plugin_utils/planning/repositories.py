"""The apt repositories that a host needs, as arguments for railyard.gpu.ensure."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.versions import tables
from ...module_utils.versions.choice import Cuda, Driver, Situation
from .inputs import Host

KEYS = "/etc/apt/keyrings"
SOURCE_FILE = "/etc/apt/sources.list.d/railyard-{}.sources"
KEYRING_PACKAGE = "cuda-keyring_1.1-1_all.deb"


class Repositories:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.downloads: list[dict[str, str | None]] = []
        self.commands: list[dict[str, Any]] = []
        self.files: list[dict[str, str]] = []
        self.warnings: list[Finding] = []

    def add_cuda(self, driver_origin: str) -> None:
        settings, url = self.host.settings, cuda_url(self.host)
        if not self.yields_to_host("cuda", url):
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
        release = f"{settings['rdma_doca_url'].rstrip('/')}/{settings['rdma_doca_version']}"
        url = f"{release}/{machine['os']}{machine['os_version']}/{_architectures(self.host)[1]}"
        if not self.yields_to_host("doca", url):
            # Each release has its key beside it. The one at the top of the site is retired.
            key_url = settings["rdma_doca_key_url"] or f"{url}/doca_keyring.gpg"
            # A file is fetched only once, so its name follows its address. apt tells its format by the suffix.
            suffix = "gpg" if key_url.endswith(".gpg") else "asc"
            key = f"{KEYS}/railyard-doca-{hashlib.sha256(key_url.encode()).hexdigest()[:8]}.{suffix}"
            self.download(key_url, key, settings["rdma_doca_key_sha256"], "rdma_doca_key_sha256")
            self.add_source("doca", url, "./", key)

    def drop_duplicate_of_toolkit(self) -> None:
        """NVIDIA's guide adds the container toolkit's source under a name that apt fills in, $(ARCH)."""
        base = self.host.settings["container_toolkit_url"].rstrip("/")
        foreign, own = self.host.stack["apt_urls"], self.host.stack.get("own_apt_urls", [])
        if all(any(url.startswith(f"{base}/stable/deb/") for url in urls) for urls in (foreign, own)):
            self.files.append({"path": SOURCE_FILE.format("container-toolkit"), "state": "absent", "content": ""})

    def yields_to_host(self, name: str, url: str) -> bool:
        """Whether somebody else has set this repository up. If so ours goes: apt stops at two keys for one source."""
        if not _is_among(url, self.host.stack["apt_urls"]):
            return False
        self.files.append({"path": SOURCE_FILE.format(name), "state": "absent", "content": ""})
        return True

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
        self.files.append({"path": SOURCE_FILE.format(name), "content": content})


def cuda_url(host: Host) -> str:
    system = tables.system_of(host.machine)
    return f"{host.settings['nvidia_repository_url'].rstrip('/')}/{system.repository_name}/{_architectures(host)[0]}"


def is_set_up(host: Host, url: str) -> bool:
    return _is_among(url, [*host.stack["apt_urls"], *host.stack.get("own_apt_urls", [])])


def has_cuda_repository(host: Host) -> bool:
    """NVIDIA's own, or the mirror that the variables name."""
    mirror = host.settings["nvidia_repository_url"].rstrip("/")
    urls = [*host.stack["apt_urls"], *host.stack.get("own_apt_urls", [])]
    return any(url.startswith(f"{mirror}/") or "/compute/cuda/repos/" in url for url in urls)


def _is_among(url: str, urls: Sequence[str]) -> bool:
    """To apt, an address is the same source over HTTP and HTTPS."""
    return url.rstrip("/").partition(":")[2] in (each.partition(":")[2] for each in urls)


def _architectures(host: Host) -> tuple[str, str]:
    architecture = host.machine["architecture"]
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
