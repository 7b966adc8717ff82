"""Enroot on the hosts where users work, and the cluster's shared images."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypedDict

from ...module_utils.containers import enroot_files
from ...module_utils.errors import Finding, Refusal
from ...module_utils.host.packages import CACHE
from ..planning import apt_settings, apt_sources, mounts
from ..planning.component import Component
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import Download
from ..planning.inputs import Inputs, PackageFile
from ..planning.shapes import LABEL, PATH, URL, VERSION, WORD, Shape
from . import scratch

ENROOT_VERSION = "4.1.2"
DEFAULT_LOCAL = "/var/lib/enroot"
MOST_IMPORTERS = 5


class Image(TypedDict):
    name: str
    source: str


class Plan(TypedDict):
    # The role container_toolkit fetches these, so that one warning covers a site without internet.
    downloads: list[Download]
    # The operator's own package files, of Enroot and of Pyxis, that the host lacks.
    uploads: list[PackageFile]
    debs: list[str]
    # The directory for caches and running containers.
    local: str
    waits_for_scratch: bool
    conf: str
    mounts: str
    has_gpus: bool
    shares_credentials: bool
    apparmor: bool
    image_dir: str
    # Outside a cluster, no other host imports the images for it.
    imports_its_own: bool
    proxy_environment: dict[str, str]


class ClusterPlan(TypedDict):
    images: list[Image]
    # A few hosts that could import them, best first.
    importers: list[str]


def is_wanted(context: HostContext) -> bool:
    host = context.host
    return bool(host.settings["enroot_enabled"]) and (host.runs_jobs or context.inputs.is_login(host))


def plan_host(context: HostContext) -> Plan | None:
    if not is_wanted(context):
        return None
    host, inputs, settings = context.host, context.inputs, context.host.settings
    downloads, scratch_plan = _downloads(context), context.ask(scratch.plan_host)
    local = settings["enroot_local_dir"] or (f"{scratch_plan['path']}/enroot" if scratch_plan else DEFAULT_LOCAL)
    foreign = host.stack.get("foreign_enroot", {})
    _warn(context, local, foreign)
    shares = any(entry["for_users"] for entry in inputs.settings["enroot_credentials"])
    release = tuple(int(part) for part in host.machine["os_version"].split(".") if part.isdigit())
    own_files = (file for files in host.package_files.values() for file in files)
    context.fetches |= {image["source"]: "enroot_images" for image in inputs.settings["enroot_images"]}
    return Plan(
        downloads=downloads,
        uploads=[file for file in own_files if file["path"] not in host.stack["cached_files"]],
        debs=[file["path"] for file in host.package_files["enroot"]] + [download["path"] for download in downloads],
        local=local,
        waits_for_scratch=scratch_plan is not None,
        conf=enroot_files.enroot_conf(local, shares, settings["enroot_conf"], foreign),
        mounts=enroot_files.nccl_mounts(host.stack.get("foreign_nccl", {}).get("NCCL_TOPO_FILE")),
        has_gpus=host.is_gpu_node,
        shares_credentials=shares,
        apparmor=host.machine["os"] == "ubuntu" and release >= (24, 4),
        image_dir=_image_dir(inputs, context.ask(mounts.decide).shared_writable),
        imports_its_own=inputs.alone and bool(inputs.settings["enroot_images"]),
        proxy_environment=apt_settings.proxy_environment(settings),
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    images = cluster.inputs.settings["enroot_images"]
    able = [context.host for context in cluster.hosts.values() if images and is_wanted(context)]
    # An import is heavy, so it keeps off the hosts that run jobs if it can.
    able.sort(key=lambda host: host.runs_jobs)
    return ClusterPlan(images=images, importers=[host.inventory_name for host in able[:MOST_IMPORTERS]])


def check_cluster_values(inputs: Inputs) -> list[Finding]:
    names = [image["name"] for image in inputs.settings["enroot_images"]]
    if len(names) > len(set(names)):
        return [Finding("", "A name stands twice in enroot_images", "Keep one entry.")]
    return []


def _downloads(context: HostContext) -> list[Download]:
    host, settings, sources = context.host, context.host.settings, apt_sources.Sources(context)
    present = host.stack["packages"].get("enroot", "").partition("-")[0]
    version = settings["enroot_version"] or present or ENROOT_VERSION
    if host.package_files["enroot"] or version == present:
        return []
    # +caps lets ordinary users import images.
    for package in ("enroot", "enroot+caps"):
        name = f"{package}_{version}-1_{apt_sources.debian_architecture(host)}.deb"
        url = f"{settings['enroot_url'].rstrip('/')}/v{version}/{name}"
        sources.download(url, f"{CACHE}/{name}", settings["enroot_sha256"].get(name), "enroot_sha256", "enroot_url")
    return sources.downloads


def _warn(context: HostContext, local: str, foreign: Mapping[str, str]) -> None:
    if any(re.search(r"//[^/]*:[^/]*@", str(value)) for value in context.host.settings["enroot_conf"].values()):
        cause = "enroot_conf holds a proxy's password, and every user can read enroot.conf"
        context.warn(cause, "Use a proxy that admits the hosts by address.")
    if foreign.keys() & {"ENROOT_CACHE_PATH", "ENROOT_DATA_PATH", "ENROOT_TEMP_PATH"} and local == DEFAULT_LOCAL:
        cause = f"Enroot keeps its files in {local}, and not where the image's enroot.conf had them"
        context.warn(cause, "Name a large local disk in enroot_local_dir.")


def _image_dir(inputs: Inputs, shared_writable: list[str]) -> str:
    if inputs.settings["enroot_image_dir"]:
        return str(inputs.settings["enroot_image_dir"])
    if shared := sorted(shared_writable, key=lambda path: path == "/home"):
        return f"{shared[0]}/containers"
    if inputs.settings["enroot_images"] and inputs.compute_count > 1:
        raise Refusal("It has no shared writable mount for enroot_images. Add one, or set enroot_image_dir.")
    return "/srv/containers"


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    works_alone=True,
    cluster_wide=("enroot_images", "enroot_image_dir", "enroot_credentials"),
    shapes={
        "enroot_credentials.login": WORD,
        "enroot_credentials.password": WORD._replace(is_secret=True),
        "enroot_credentials.registry": Shape(r"[\w.-]+(:\d+)?", "Give its host name, such as nvcr.io."),
        "enroot_image_dir": PATH,
        "enroot_images.name": LABEL,
        "enroot_images.source": Shape(
            r"(docker|dockerd|podman)://(?![^#/]*:[^#/]*@(?!sha256:))[\w$][\w$@#:./-]*",
            "Write it like docker://nvcr.io#nvidia/pytorch:25.10-py3. A password belongs in enroot_credentials.",
        ),
        "enroot_local_dir": PATH,
        "enroot_url": URL,
        "enroot_version": VERSION,
    },
    check_cluster_values=check_cluster_values,
)
