"""What Enroot, Docker and Kubernetes share: NVIDIA's container toolkit, downloads, and turning features off."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.containers import hooks
from ..planning import apt_sources, gpu_stack
from ..planning.component import Component, Setback
from ..planning.context import HostContext
from ..planning.entries import Command, Download, File, Service
from ..planning.shapes import SHA256, URL
from . import docker, enroot, tcpxo

TOOLKIT = ["libnvidia-container-tools", "nvidia-container-toolkit"]
# Until systemd has read slurmd's unit again, a restart would still run the step that was removed.
RELOAD_UNITS: Command = {
    "run": ["systemctl", "daemon-reload"],
    "unless": ["sh", "-c", "systemctl show --value --property=NeedDaemonReload slurmd | grep -qx no"],
}


class Leftovers(TypedDict):
    """What is left of the features that are off. Their packages, images and containers stay."""

    files: list[File]
    commands: list[Command]
    services: list[Service]


class Plan(TypedDict):
    node_name: str
    downloads: list[Download]
    # Nobody asked for containers, so a site without internet gets a cluster without them, and a warning.
    optional: bool
    files: list[File]
    # The toolkit is to come from the repository that the role repositories adds.
    comes_with_cuda: bool
    packages: list[str]
    turned_off: Leftovers | None


def plan_host(context: HostContext) -> Plan:
    host, inputs, sources = context.host, context.inputs, apt_sources.Sources(context)
    uses_containers = enroot.is_wanted(context) or docker.is_wanted(host) or host.runs_pods
    is_wanted = uses_containers and host.is_gpu_node and host.settings["container_toolkit_enabled"]
    is_missing = is_wanted and not all(name in host.stack["packages"] for name in TOOLKIT)
    comes_with_cuda = is_missing and _comes_with_cuda(context)
    if is_missing and not comes_with_cuda:
        _add_repository(sources)
    enroot_plan = context.ask(enroot.plan_host)
    was_asked_for = docker.is_wanted(host) or inputs.settings["enroot_images"] or any(host.package_files.values())
    return Plan(
        node_name=context.name,
        downloads=sources.downloads + (enroot_plan["downloads"] if enroot_plan else []),
        optional=not (was_asked_for or host.runs_pods or inputs.alone),
        files=sources.files,
        comes_with_cuda=comes_with_cuda,
        packages=TOOLKIT if is_missing else [],
        turned_off=_leftovers(context),
    )


def _comes_with_cuda(context: HostContext) -> bool:
    """NVIDIA's CUDA repository has the toolkit too."""
    if context.inputs.alone and "nvidia" not in context.inputs.roles:
        return False
    stack = context.ask(gpu_stack.choose)
    return stack is not None and stack.uses_nvidia_repository


def _add_repository(sources: apt_sources.Sources) -> None:
    host, mirror, checksum = sources.context.host, "container_toolkit_url", "container_toolkit_key_sha256"
    base, key = host.settings[mirror].rstrip("/"), f"{apt_sources.KEYS}/railyard-container-toolkit.asc"
    if not any(url.startswith(base) for url in host.stack["apt_urls"]):
        sources.download(f"{base}/gpgkey", key, host.settings[checksum], checksum, mirror)
        sources.add("container-toolkit", f"{base}/stable/deb/{apt_sources.debian_architecture(host)}", "/", key, mirror)


def _leftovers(context: HostContext) -> Leftovers | None:
    host, inputs, present = context.host, context.inputs, context.host.stack.get("hooks", [])
    wanted = {"enroot": enroot.is_wanted(context), "docker": docker.is_wanted(host), "tcpxo": tcpxo.is_wanted(host)}
    # Outside a cluster, another play may have turned a feature on, so only its own role turns it off.
    off = [role for role in wanted if not wanted[role] and (role in inputs.roles or not inputs.alone)]
    own_hooks = {"enroot": hooks.ENROOT, "docker": hooks.DOCKER, "tcpxo": hooks.TCPXO}
    paths = [path for role in off for path in own_hooks[role] if path in present]
    services = docker.services_to_stop(host) if "docker" in off else []
    if "enroot" in off and hooks.ENROOT_AT_BOOT in present:
        services.append({"name": "railyard-enroot.service", "state": "stopped"})
    if not (paths or services):
        return None
    return Leftovers(
        files=[
            File(path=path, content="") if path == hooks.PLUGSTACK else File(path=path, state="absent")
            for path in paths
        ],
        commands=[RELOAD_UNITS] if hooks.TCPXO_DROP_IN in paths else [],
        services=services,
    )


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    shapes={"container_toolkit_key_sha256": SHA256, "container_toolkit_url": URL},
    idle_results=("containers_removed",),
    optional_results={
        "container_toolkit_fetched": Setback(
            "Containers are not set up",
            "Name a mirror or package files (docs/containers.md), or set enroot_enabled: false.",
        )
    },
    main_result="container_toolkit_fetched",
)
