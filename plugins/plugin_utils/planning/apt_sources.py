"""Adds apt repositories to a plan, and says which ones a host has already."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypedDict

from ...module_utils.errors import Finding, Refusal
from ...module_utils.versions import tables
from .context import HostContext
from .entries import Download, File
from .inputs import Host

KEYS = "/etc/apt/keyrings"
SOURCE_FILE = "/etc/apt/sources.list.d/railyard-{}.sources"


class OwnRepository(TypedDict):
    """One that the operator describes in a variable, with its key."""

    url: str
    suite: str
    components: list[str]
    key: str


class Sources:
    """Gathers the downloads and the files with which one role sets its repositories up."""

    def __init__(self, context: HostContext) -> None:
        self.context = context
        self.downloads: list[Download] = []
        self.files: list[File] = []

    def download(self, url: str, path: str, sha256: str | None, checksum_variable: str, mirror_variable: str) -> None:
        self.context.warn_unless_checked(url, sha256, checksum_variable)
        self.context.fetches[url] = mirror_variable
        self.downloads.append({"url": url, "path": path, "sha256": sha256})

    def add(
        self, name: str, url: str, suite: str, key: str, mirror_variable: str, components: Sequence[str] = ()
    ) -> None:
        content = f"Types: deb\nURIs: {url}\nSuites: {suite}\nSigned-By: {key}\n"
        if components:
            content += f"Components: {' '.join(components)}\n"
        self.context.fetches[url] = mirror_variable
        self.files.append({"path": SOURCE_FILE.format(name), "content": content})

    def add_own(self, name: str, variable: str) -> None:
        repository: OwnRepository = self.context.host.settings[variable]
        key = f"{KEYS}/railyard-{name}.asc"
        self.files.append({"path": key, "content": repository["key"]})
        self.add(name, repository["url"], repository["suite"], key, variable, repository["components"])

    def remove(self, name: str) -> None:
        self.files.append({"path": SOURCE_FILE.format(name), "state": "absent", "content": ""})

    def yields_to_host(self, name: str, url: str) -> bool:
        """Whether somebody else has set this repository up. If so ours goes: apt stops at two keys for one source."""
        if not _is_among(url, self.context.host.stack["apt_urls"]):
            return False
        self.remove(name)
        return True


def check_own(name: str, repository: OwnRepository | None) -> list[Finding]:
    problems = []
    if repository:
        fields = [repository["url"], repository["suite"], *repository["components"]]
        if not all(re.fullmatch(r"\S+", field or "") for field in fields) or "@" in repository["url"]:
            fix = "Remove it. A password belongs in /etc/apt/auth.conf.d."
            problems.append(Finding("", f"{name} holds white space or a password", fix))
        if "BEGIN PGP PUBLIC KEY BLOCK" not in (repository["key"] or ""):
            problems.append(Finding("", f"{name}.key is not a public key", "Give `gpg --armor --export`'s text."))
    return problems


def has_own(host: Host, repository: OwnRepository | None) -> bool:
    """True when no repository is described, or an earlier run has added it.

    A source of the host's own does not count: the operator's may be another suite at the same address.
    """
    return repository is None or repository["url"].rstrip("/") in host.stack.get("own_apt_urls", [])


def cuda_url(host: Host) -> str:
    system = tables.system_of(host.machine)
    return f"{host.settings['nvidia_repository_url'].rstrip('/')}/{system.repository_name}/{architectures(host)[0]}"


def has_nvidia_source(host: Host) -> bool:
    """Whether apt has the very source that the plan would add."""
    return _is_among(cuda_url(host), [*host.stack["apt_urls"], *host.stack.get("own_apt_urls", [])])


def has_cuda_repository(host: Host) -> bool:
    """NVIDIA's own, or the mirror that the variables name."""
    mirror = host.settings["nvidia_repository_url"].rstrip("/")
    urls = [*host.stack["apt_urls"], *host.stack.get("own_apt_urls", [])]
    return any(url.startswith(f"{mirror}/") or "/compute/cuda/repos/" in url for url in urls)


def _is_among(url: str, urls: Sequence[str]) -> bool:
    """To apt, an address is the same source over HTTP and HTTPS."""
    return url.rstrip("/").partition(":")[2] in (each.partition(":")[2] for each in urls)


def debian_architecture(host: Host) -> str:
    architecture = host.machine["architecture"]
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(architecture, architecture)


def architectures(host: Host) -> tuple[str, str]:
    """The host's architecture as the CUDA repository names it, and as DOCA's does."""
    architecture = host.machine["architecture"]
    if architecture not in tables.ARCHITECTURES:
        raise Refusal(f"NVIDIA has no packages for {architecture}. Use amd64 or arm64.")
    return tables.ARCHITECTURES[architecture]
