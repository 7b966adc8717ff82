"""Optional tools for researchers: Apptainer, perf and GDRCopy."""

from __future__ import annotations

import hashlib
from typing import Any, TypedDict

from ...module_utils.host.packages import APT_GET, CACHE
from ...module_utils.records import INSTALLED_MARKS, PERF_SETTINGS
from ...module_utils.text import HEADER
from ..planning import apt_sources, ownership
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.entries import Command, Download, File, file_or_absent
from ..planning.shapes import SHA256, URL

# The packages of each option that is given as package files.
APPTAINER, GDRCOPY = ["apptainer"], ["gdrdrv-dkms", "libgdrapi"]
GDRDRV_AT_BOOT = "/etc/modules-load.d/railyard-gdrdrv.conf"
# A container's host cannot change the kernel's settings.
PERF_IS_OPEN = (
    'cd /proc/sys/kernel; [ ! -w kptr_restrict ] || [ "$(cat kptr_restrict)$(cat perf_event_paranoid)" = 01 ]'
)


class Removal(TypedDict):
    # None on a host that runs no jobs.
    node_name: str | None
    commands: list[Command]


class Plan(TypedDict):
    marks: list[File]
    downloads: list[Download]
    packages: list[str]
    files: list[File]
    kernel_modules: list[str]
    commands: list[Command]
    removal: Removal | None


def plan_host(context: HostContext) -> Plan | None:
    host, settings = context.host, context.host.settings
    has_users = host.runs_jobs or context.inputs.is_login(host)
    apptainer = settings["extras_apptainer"] if has_users else []
    gdrcopy = settings["extras_gdrcopy"] if host.is_gpu_node else []
    perf = has_users and settings["extras_perf"]
    wanted = [*(APPTAINER if apptainer else []), *(GDRCOPY if gdrcopy else [])]
    unwanted = [name for name in APPTAINER + GDRCOPY if name not in wanted and ownership.is_ours(host, name)]
    if not (wanted or unwanted or perf or PERF_SETTINGS in host.stack.get("hooks", [])):
        return None
    perf_package = "linux-perf" if host.machine["os"] == "debian" else f"linux-tools-{host.machine['kernel']}"
    open_perf = Command(run=["/usr/lib/systemd/systemd-sysctl", PERF_SETTINGS], unless=["sh", "-c", PERF_IS_OPEN])
    return Plan(
        marks=ownership.marks(host, wanted),
        downloads=_downloads(context, "extras_apptainer", apptainer) + _downloads(context, "extras_gdrcopy", gdrcopy),
        # With squashfuse, an ordinary user's image is mounted instead of unpacked.
        packages=[*(["fuse3", "squashfuse"] if apptainer else []), *([perf_package] if perf else [])],
        files=[
            file_or_absent(
                PERF_SETTINGS, f"{HEADER}kernel.perf_event_paranoid = 1\nkernel.kptr_restrict = 0\n" if perf else ""
            ),
            file_or_absent(GDRDRV_AT_BOOT, f"{HEADER}gdrdrv\n" if gdrcopy else ""),
        ],
        # It needs the driver, which a new node loads only at its reboot.
        kernel_modules=["gdrdrv"] if gdrcopy and host.machine["driver_version"] else [],
        commands=[open_perf] if perf else [],
        removal=Removal(node_name=context.name if host.runs_jobs else None, commands=list(map(_purge, unwanted)))
        if unwanted
        else None,
    )


def _downloads(context: HostContext, variable: str, entries: list[dict[str, Any]]) -> list[Download]:
    sources = apt_sources.Sources(context)
    for entry in entries:
        path = f"{CACHE}/{hashlib.sha256(entry['url'].encode()).hexdigest()}.deb"
        sources.download(entry["url"], path, entry["sha256"], f"sha256 in {variable}", variable)
    return sources.downloads


def _purge(package: str) -> Command:
    """The mark goes last, so that an interrupted run tries again."""
    mark, purge = f"{INSTALLED_MARKS}/{package}", " ".join([*APT_GET, "purge"])
    script = f'! dpkg -s "$1" >/dev/null 2>&1 || DEBIAN_FRONTEND=noninteractive {purge} "$1" && rm "$0"'
    return Command(run=["sh", "-c", script, mark, package], unless=["test", "!", "-e", mark])


COMPONENT = Component(
    plan_host=plan_host,
    shapes={
        f"extras_{tool}.{option}": shape
        for tool in ("apptainer", "gdrcopy")
        for option, shape in (("url", URL), ("sha256", SHA256))
    },
    idle_results=("extras_removed",),
)
