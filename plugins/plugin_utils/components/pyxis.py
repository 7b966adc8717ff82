"""Pyxis, through which Slurm starts Enroot's containers."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.host.packages import CACHE
from ...module_utils.records import PyxisInForce
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.entries import Download
from ..planning.shapes import SHA256, URL, VERSION
from . import enroot


class Plan(TypedDict):
    version: str
    # A build fits one system and one Slurm release.
    system: str
    runtime_path: str
    # The operator's own package files. Without them, it is built from `source`.
    debs: list[str]
    source: Download
    is_in_force: bool


def plan_host(context: HostContext) -> Plan | None:
    if (enroot_plan := context.ask(enroot.plan_host)) is None:
        return None
    host, settings, version = context.host, context.host.settings, context.host.settings["pyxis_version"]
    url = f"{settings['pyxis_url']}/v{version}.tar.gz"
    if not host.package_files["pyxis"]:
        context.fetches[url] = "pyxis_url"
        if "enroot" not in host.stack["packages"]:
            context.warn_unless_checked("Pyxis's source", settings["pyxis_sha256"], "pyxis_sha256")
    system, runtime_path = f"{host.machine['os']}{host.machine['os_version']}", f"{enroot_plan['local']}/pyxis"
    wanted = PyxisInForce(version=version, system=system, runtime_path=runtime_path)
    return Plan(
        **wanted,
        is_in_force=not host.package_files["pyxis"] and host.stack.get("pyxis") == wanted,
        debs=[file["path"] for file in host.package_files["pyxis"]],
        source=Download(url=url, path=f"{CACHE}/pyxis-{version}.tar.gz", sha256=settings["pyxis_sha256"]),
    )


COMPONENT = Component(plan_host=plan_host, shapes={"pyxis_sha256": SHA256, "pyxis_url": URL, "pyxis_version": VERSION})
