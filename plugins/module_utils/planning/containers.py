"""One host's Enroot, Pyxis and container toolkit."""

from __future__ import annotations

from typing import Any

from ..containers import enroot_files
from ..errors import Finding, Refusal
from ..host.packages import CACHE
from .inputs import Host, Inputs
from .repositories import KEYS, Repositories

ENROOT_VERSION = "4.1.2"
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
TOOLKIT = ["libnvidia-container-tools", "nvidia-container-toolkit"]


def plan_containers(
    host: Host, inputs: Inputs, storage: dict[str, Any], has_cuda_repository: bool
) -> tuple[dict[str, Any], Repositories]:
    """The second value holds what is to be fetched. Raises Refusal."""
    settings, machine, installed = host.settings, host.machine, host.stack["packages"]
    uses_enroot = _uses_enroot(host, inputs)
    uses_tcpxo = settings["tcpxo_enabled"] and "gpu_nodes" in host.groups
    uses_docker = (settings["docker_enabled"] and host.runs_jobs) or uses_tcpxo
    architecture = DEBIAN_ARCHITECTURES.get(machine["architecture"], machine["architecture"])
    sources = Repositories(host)
    needs_toolkit = (
        (uses_enroot or uses_docker) and "gpu_nodes" in host.groups and settings["container_toolkit_enabled"]
    )
    needs_toolkit = needs_toolkit and not all(name in installed for name in TOOLKIT)
    if needs_toolkit and not has_cuda_repository:
        base, key = settings["container_toolkit_url"].rstrip("/"), f"{KEYS}/railyard-container-toolkit.asc"
        if not any(url.startswith(base) for url in host.stack["apt_urls"]):
            sources.download(
                f"{base}/gpgkey", key, settings["container_toolkit_key_sha256"], "container_toolkit_key_sha256"
            )
            sources.add_source("container-toolkit", f"{base}/stable/deb/{architecture}", "/", key)
    plan = {
        "toolkit_packages": TOOLKIT * needs_toolkit,
        "docker_packages": ["docker.io", *["docker-cli"] * ((machine["os"], machine["os_version"]) == ("debian", "13"))]
        * uses_docker,
        "tcpxo": uses_tcpxo,
        "enroot": _enroot(host, inputs, storage, architecture, sources) if uses_enroot else None,
        # Nobody asked for containers, so a site without internet gets a cluster without them, and a warning.
        "optional": not (uses_docker or inputs.settings["enroot_images"] or any(host.package_files.values())),
        "downloads": sources.downloads,
        "files": sources.files,
        "uploads": [
            file
            for files in host.package_files.values()
            for file in files
            if uses_enroot and file["path"] not in host.stack["cached_files"]
        ],
    }
    return plan, sources


def importers(inputs: Inputs, hosts: list[Host]) -> list[str]:
    """A few hosts that could import the images, best first. An import is heavy, so it keeps off jobs if it can."""
    able = [host for host in hosts if inputs.settings["enroot_images"] and _uses_enroot(host, inputs)]
    return [host.inventory_name for host in sorted(able, key=lambda host: host.runs_jobs)[:5]]


def _uses_enroot(host: Host, inputs: Inputs) -> bool:
    return bool(host.settings["enroot_enabled"]) and (host.runs_jobs or inputs.is_login(host))


def _enroot(
    host: Host, inputs: Inputs, storage: dict[str, Any], architecture: str, sources: Repositories
) -> dict[str, Any]:
    settings, machine = host.settings, host.machine
    debs = [file["path"] for file in host.package_files["enroot"]]
    present = host.stack["packages"].get("enroot", "").partition("-")[0]
    version = settings["enroot_version"] or present or ENROOT_VERSION
    if not debs and version != present:
        # +caps lets ordinary users import images.
        for name in (f"{package}_{version}-1_{architecture}.deb" for package in ("enroot", "enroot+caps")):
            debs.append(f"{CACHE}/{name}")
            url = f"{settings['enroot_url'].rstrip('/')}/v{version}/{name}"
            sources.download(url, debs[-1], settings["enroot_sha256"].get(name), "enroot_sha256")
    local = settings["enroot_local_dir"] or (
        f"{storage['scratch']}/enroot" if storage["scratch"] else "/var/lib/enroot"
    )
    if not host.package_files["pyxis"] and not settings["pyxis_sha256"] and not present:
        cause = "Pyxis's source is fetched without a checksum"
        sources.warnings.append(Finding(host.inventory_name, cause, "Set pyxis_sha256."))
    shares = any(entry["for_users"] for entry in inputs.settings["enroot_credentials"])
    release = tuple(int(part) for part in machine["os_version"].split(".") if part.isdigit())
    return {
        "debs": debs,
        "local": local,
        "conf": enroot_files.enroot_conf(local, shares, settings["enroot_conf"]),
        "shares_credentials": shares,
        "apparmor": machine["os"] == "ubuntu" and release >= (24, 4),
        "image_dir": _image_dir(inputs, storage),
        "system": f"{machine['os']}{machine['os_version']}",
        "pyxis_debs": [file["path"] for file in host.package_files["pyxis"]],
    }


def _image_dir(inputs: Inputs, storage: dict[str, Any]) -> str:
    if inputs.settings["enroot_image_dir"]:
        return str(inputs.settings["enroot_image_dir"])
    if shared := sorted(storage["shared_writable"], key=lambda path: path == "/home"):
        return f"{shared[0]}/containers"
    if inputs.settings["enroot_images"] and inputs.compute_count > 1:
        raise Refusal("It has no shared writable mount for enroot_images. Add one, or set enroot_image_dir.")
    return "/srv/containers"
