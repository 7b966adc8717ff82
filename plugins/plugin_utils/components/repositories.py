"""The apt repositories of the driver, CUDA and NCCL."""

from __future__ import annotations

from typing import TypedDict

from ..planning import apt_sources, gpu_stack
from ..planning.apt_sources import KEYS, Sources
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.entries import Command, Download, File
from ..planning.inputs import Host
from . import nccl

KEYRING_PACKAGE = "cuda-keyring_1.1-1_all.deb"


class Plan(TypedDict):
    downloads: list[Download]
    commands: list[Command]
    files: list[File]
    # Those of the system's own archive, such as contrib.
    components: list[str]


def plan_host(context: HostContext) -> Plan:
    sources, stack = Sources(context), context.ask(gpu_stack.choose)
    if _has_toolkit_source_twice(context.host):
        sources.remove("container-toolkit")
    commands = []
    if stack and stack.uses_nvidia_repository:
        commands = _add_cuda(sources)
        if stack.is_managed:
            sources.files.append(_origin_pin(stack.driver.origin))
    components = _components(stack, bool(context.ask(nccl.package_names))) if stack else []
    return Plan(downloads=sources.downloads, commands=commands, files=sources.files, components=components)


def _add_cuda(sources: Sources) -> list[Command]:
    """Returns the commands that unpack its key."""
    host = sources.context.host
    url, mirror = apt_sources.cuda_url(host), "nvidia_repository_url"
    if sources.yields_to_host("cuda", url):
        return []
    # Only the key is taken from NVIDIA's package: its source list would bypass a mirror.
    package, unpacked = f"{KEYS}/railyard-{KEYRING_PACKAGE}", f"{KEYS}/railyard-cuda"
    key = f"{unpacked}/usr/share/keyrings/cuda-archive-keyring.gpg"
    checksum = "nvidia_keyring_sha256"
    sources.download(f"{url}/{KEYRING_PACKAGE}", package, host.settings[checksum], checksum, mirror)
    sources.add("cuda", url, "/", key, mirror)
    return [{"run": ["dpkg-deb", "--extract", package, unpacked], "unless": ["test", "-s", key]}]


def _origin_pin(driver_origin: str) -> File:
    """The driver and its companions must come from one origin, and both origins have some of the same names."""
    priority = 600 if driver_origin == "nvidia" else 400
    pin = f"Package: *\nPin: release l=NVIDIA CUDA\nPin-Priority: {priority}\n"
    return {"path": "/etc/apt/preferences.d/railyard-cuda", "content": pin}


def _has_toolkit_source_twice(host: Host) -> bool:
    """NVIDIA's guide adds the container toolkit's source under a name that apt fills in, $(ARCH)."""
    base = host.settings["container_toolkit_url"].rstrip("/")
    foreign, own = host.stack["apt_urls"], host.stack.get("own_apt_urls", [])
    return all(any(url.startswith(f"{base}/stable/deb/") for url in urls) for urls in (foreign, own))


def _components(stack: gpu_stack.GpuStack, installs_nccl: bool) -> list[str]:
    driver, cuda = stack.driver, stack.cuda
    if stack.situation.os != "debian":
        return ["restricted", "multiverse"] if driver.origin == "distribution" else []
    if driver.origin == "distribution" or (cuda.origin == "distribution" and cuda.toolkit):
        return ["contrib", "non-free", "non-free-firmware"]
    return ["contrib"] if driver.origin == "nvidia" or (cuda.origin == "distribution" and installs_nccl) else []


COMPONENT = Component(plan_host=plan_host, works_alone=True)
