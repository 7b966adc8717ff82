"""One host's Enroot, Pyxis and container toolkit."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.containers import enroot_files, hooks
from ...module_utils.errors import Finding, Refusal
from ...module_utils.host.packages import CACHE
from . import ownership
from .inputs import Host, Inputs
from .repositories import KEYS, Repositories

ENROOT_VERSION = "4.1.2"
DEFAULT_LOCAL = "/var/lib/enroot"
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# Debian's docker.io conflicts with these, so installing it would remove the image's own Docker.
OTHER_DOCKERS = ("docker-ce", "docker-ee", "moby-engine")
DOCKER_SERVICES = ("docker.io", "containerd")
TOOLKIT = ["libnvidia-container-tools", "nvidia-container-toolkit"]


def plan_containers(
    host: Host, inputs: Inputs, storage: dict[str, Any], has_cuda_repository: bool
) -> tuple[dict[str, Any], Repositories]:
    """The second value holds what is to be fetched. Raises Refusal."""
    settings, machine, installed = host.settings, host.machine, host.stack["packages"]
    uses_enroot = _uses_enroot(host, inputs)
    uses_tcpxo, uses_docker = _uses_tcpxo(host), _uses_docker(host)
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
        "docker_packages": docker_packages(host),
        "docker_marks": ownership.marks(host, DOCKER_SERVICES) if _installs_docker(host) else [],
        "docker_has_gpus": uses_docker and "gpu_nodes" in host.groups and settings["container_toolkit_enabled"],
        "turned_off": _turned_off(host, uses_enroot),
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
    if not uses_docker and host.runs_jobs and _runs_unmarked_docker(host):
        cause = "docker_enabled is off, but its Docker is left running, as Railyard has no record of installing it"
        fix = "If it is unwanted, run `systemctl disable --now docker.socket docker containerd` there."
        sources.warnings.append(Finding(host.inventory_name, cause, fix))
    return plan, sources


def docker_packages(host: Host) -> list[str]:
    if not _uses_docker(host):
        return []
    if adopted := [name for name in OTHER_DOCKERS if name in host.stack["packages"]]:
        return adopted
    has_separate_client = (host.machine["os"], host.machine["os_version"]) == ("debian", "13")
    return ["docker.io", "docker-cli"] if has_separate_client else ["docker.io"]


def _uses_tcpxo(host: Host) -> bool:
    return bool(host.settings["tcpxo_enabled"]) and "gpu_nodes" in host.groups


def _uses_docker(host: Host) -> bool:
    return bool(host.settings["docker_enabled"] and host.runs_jobs) or _uses_tcpxo(host)


def _installs_docker(host: Host) -> bool:
    is_new = "docker.io" not in host.stack["packages"]
    return "docker.io" in docker_packages(host) and (is_new or ownership.is_ours(host, "docker.io"))


def _runs_unmarked_docker(host: Host) -> bool:
    starts_at_boot = hooks.DOCKER_AT_BOOT in host.stack.get("hooks", [])
    return starts_at_boot and "docker.io" in host.stack["packages"] and not ownership.is_ours(host, "docker.io")


def _turned_off(host: Host, uses_enroot: bool) -> dict[str, Any] | None:
    """What is left of the features that are off. Their packages, images and containers stay."""
    present = host.stack.get("hooks", [])
    features = {hooks.ENROOT: uses_enroot, hooks.DOCKER: _uses_docker(host), hooks.TCPXO: _uses_tcpxo(host)}
    paths = [path for own, wanted in features.items() if not wanted for path in own if path in present]
    services = []
    if not _uses_docker(host) and not host.stack["packages"].keys() & OTHER_DOCKERS:
        services += ownership.to_stop(host, DOCKER_SERVICES)
    if not uses_enroot and hooks.ENROOT_AT_BOOT in present:
        services.append({"name": "railyard-enroot.service", "state": "stopped"})
    # Until systemd has read slurmd's unit again, a restart would still run the step that was removed.
    reload = {
        "run": ["systemctl", "daemon-reload"],
        "unless": ["sh", "-c", "systemctl show --value --property=NeedDaemonReload slurmd | grep -qx no"],
    }
    if not (paths or services):
        return None
    return {
        "files": [
            {"path": path, **({"content": ""} if path == hooks.PLUGSTACK else {"state": "absent"})} for path in paths
        ],
        "commands": [reload] if hooks.TCPXO_DROP_IN in paths else [],
        "services": services,
    }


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
    local = settings["enroot_local_dir"] or (f"{storage['scratch']}/enroot" if storage["scratch"] else DEFAULT_LOCAL)
    if not host.package_files["pyxis"] and not settings["pyxis_sha256"] and not present:
        cause = "Pyxis's source is fetched without a checksum"
        sources.warnings.append(Finding(host.inventory_name, cause, "Set pyxis_sha256."))
    shares = any(entry["for_users"] for entry in inputs.settings["enroot_credentials"])
    release = tuple(int(part) for part in machine["os_version"].split(".") if part.isdigit())
    if any(re.search(r"//[^/]*:[^/]*@", str(value)) for value in settings["enroot_conf"].values()):
        cause = "enroot_conf holds a proxy's password, and every user can read enroot.conf"
        sources.warnings.append(Finding(host.inventory_name, cause, "Use a proxy that admits the hosts by address."))
    foreign = host.stack.get("foreign_enroot", {})
    if foreign.keys() & {"ENROOT_CACHE_PATH", "ENROOT_DATA_PATH", "ENROOT_TEMP_PATH"} and local == DEFAULT_LOCAL:
        cause = f"Enroot keeps its files in {local}, and not where the image's enroot.conf had them"
        sources.warnings.append(Finding(host.inventory_name, cause, "Name a large local disk in enroot_local_dir."))
    return {
        "debs": debs,
        "mounts": enroot_files.nccl_mounts(host.stack.get("foreign_nccl", {}).get("NCCL_TOPO_FILE")),
        "local": local,
        "conf": enroot_files.enroot_conf(local, shares, settings["enroot_conf"], foreign),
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
