"""Docker on a host that runs jobs."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.containers import hooks
from ..planning import ownership
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.entries import File, Service
from ..planning.inputs import Host
from . import tcpxo

# Debian's docker.io conflicts with these, so installing it would remove the image's own Docker.
OTHER_DOCKERS = ("docker-ce", "docker-ee", "moby-engine")
DOCKER_SERVICES = ("docker.io", "containerd")


class Plan(TypedDict):
    node_name: str
    packages: list[str]
    # Files that record what Railyard installed, and so may stop.
    marks: list[File]
    has_gpus: bool


def is_wanted(host: Host) -> bool:
    return bool(host.settings["docker_enabled"] and host.runs_jobs) or tcpxo.is_wanted(host)


def plan_host(context: HostContext) -> Plan | None:
    host = context.host
    if not is_wanted(host):
        if context.inputs.alone and not context.inputs.for_image:
            context.warn("The role docker does nothing, as docker_enabled is off", "Set docker_enabled: true.")
        elif host.runs_jobs and _runs_unmarked_docker(host):
            cause = "docker_enabled is off, but its Docker is left running, as Railyard has no record of installing it"
            fix = "If it is unwanted, run `systemctl disable --now docker.socket docker containerd` there."
            context.warn(cause, fix)
        return None
    names = _package_names(host)
    is_ours = "docker.io" not in host.stack["packages"] or ownership.is_ours(host, "docker.io")
    return Plan(
        node_name=context.name,
        packages=names,
        marks=ownership.marks(host, DOCKER_SERVICES) if "docker.io" in names and is_ours else [],
        has_gpus=host.is_gpu_node and host.settings["container_toolkit_enabled"],
    )


def packages(context: HostContext) -> list[Package]:
    # In an image it would pass for somebody else's Docker, which Railyard never stops.
    if not is_wanted(context.host) or context.inputs.for_image:
        return []
    return [Package(name) for name in _package_names(context.host)]


def services_to_stop(host: Host) -> list[Service]:
    """For a host on which Docker is off."""
    if host.stack["packages"].keys() & OTHER_DOCKERS:
        return []
    # Kubernetes needs containerd.
    return ownership.to_stop(host, DOCKER_SERVICES[:1] if host.is_in_kubernetes else DOCKER_SERVICES)


def _package_names(host: Host) -> list[str]:
    if adopted := [name for name in OTHER_DOCKERS if name in host.stack["packages"]]:
        return adopted
    has_separate_client = (host.machine["os"], host.machine["os_version"]) == ("debian", "13")
    return ["docker.io", "docker-cli"] if has_separate_client else ["docker.io"]


def _runs_unmarked_docker(host: Host) -> bool:
    starts_at_boot = hooks.DOCKER_AT_BOOT in host.stack.get("hooks", [])
    return starts_at_boot and "docker.io" in host.stack["packages"] and not ownership.is_ours(host, "docker.io")


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    packages=packages,
    idle_results=("docker_installed",),
    main_result="docker_installed",
)
