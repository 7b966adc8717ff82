"""Which file systems a host has, and which of them Railyard mounts."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, TypedDict

from ...module_utils.errors import Finding, Refusal
from .context import HostContext
from .inputs import Host, Settings

SERVER = r"[A-Za-z0-9][\w.-]*"
LUSTRE_NID = rf"{SERVER}@(?:tcp|o2ib)\d*"
LUSTRE_SOURCE = rf"{LUSTRE_NID}(?:[,:]{LUSTRE_NID})*:/[\w-]{{1,8}}(?:/[\w./-]*)?"
# For each type that Railyard can mount: the pattern of its source, and an example.
SOURCES = {
    "nfs": (rf"{SERVER}:/[\w./+-]*", "server:/export"),
    "lustre": (LUSTRE_SOURCE, "10.0.0.1@o2ib:10.0.0.2@o2ib:/scratch, with a colon between failover servers"),
    "weka": (rf"{SERVER}(:\d+)?(,{SERVER}(:\d+)?)*/[\w.-]+", "backend1,backend2/default"),
}


class Mount(TypedDict):
    """An entry of storage_mounts, or one of nfs_exports as a client sees it."""

    path: str
    type: str
    source: str
    options: list[str]
    read_only: bool
    shared: bool
    hide_files: bool


class Mounts(NamedTuple):
    # Both are sorted by path, so that a parent comes before what is mounted within it.
    required: list[Mount]
    managed: list[Mount]
    # The paths that other hosts see too, and that jobs can write to.
    shared_writable: list[str]

    def managed_of_type(self, kind: str) -> list[Mount]:
        return [mount for mount in self.managed if mount["type"] == kind]


def decide(context: HostContext) -> Mounts:
    host, inputs = context.host, context.inputs
    mounts: list[Mount] = [mount | {"path": tidy(mount["path"])} for mount in host.settings["storage_mounts"]]
    served = []
    if host.inventory_name == inputs.nfs_server:
        served = [tidy(export["path"]) for export in inputs.nfs_exports if not export["read_only"]]
    elif inputs.nfs_exports:
        own = {mount["path"] for mount in mounts}
        mounts += [mount for mount in _exports_as_mounts(context) if mount["path"] not in own]
    paths = _paths_with_scratch([mount["path"] for mount in mounts], host.settings)
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise Refusal(f"Two mounts have the path {twice}. Keep one.")
    by_path = sorted(mounts, key=lambda mount: mount["path"])
    writable = [mount["path"] for mount in mounts if mount["shared"] and not mount["read_only"]]
    return Mounts(by_path, [mount for mount in by_path if _is_ours(host, mount)], writable + served)


def _exports_as_mounts(context: HostContext) -> list[Mount]:
    server = str(context.inputs.nfs_server)
    if server not in context.addresses:
        raise Refusal(f"The NFS server {server} is not set up yet. Include it in the run.")
    return [
        Mount(
            path=tidy(export["path"]),
            type="nfs",
            source=f"{context.addresses[server]}:{tidy(export['path'])}",
            options=[],
            read_only=export["read_only"],
            shared=True,
            hide_files=export["hide_files"],
        )
        for export in context.inputs.nfs_exports
    ]


def paths_to_examine(settings: Settings, exports: list[dict[str, Any]]) -> list[str]:
    return _paths_with_scratch([mount["path"] for mount in [*settings["storage_mounts"], *exports]], settings)


def _paths_with_scratch(paths: list[str], settings: Settings) -> list[str]:
    scratch = [settings["scratch_path"]] if settings["scratch_devices"] else []
    return [tidy(path) for path in [*paths, *scratch]]


def tidy(path: str) -> str:
    return re.sub("/+", "/", path).rstrip("/")


def unit_name(path: str) -> str:
    """As `systemd-escape --path` gives it."""
    return re.sub(r"^\.|[^\w./]", lambda found: f"\\x{ord(found[0]):02x}", path[1:]).replace("/", "-") + ".mount"


def check_answers(host: Host) -> list[Finding]:
    hung = (path for path, point in host.storage["points"].items() if not point["answers"])
    return [
        Finding(host.inventory_name, f"{path} does not answer", "Mend its server, or unmount it by force.")
        for path in hung
    ]


def has_weka(settings: Settings) -> bool:
    return any(mount["type"] == "weka" for mount in settings["storage_mounts"])


def _is_ours(host: Host, mount: Mount) -> bool:
    """False for a file system that is managed elsewhere. Refuses what cannot be mounted without harm."""
    path, kind = mount["path"], mount["type"]
    point = host.storage["points"][path]
    mounted = point["mounted"]
    if point["is_link"]:
        raise Refusal(f"{path} leads through a symbolic link. Give the path that it leads to.")
    if kind in SOURCES and not re.fullmatch(SOURCES[kind][0], mount["source"] or "", re.ASCII):
        raise Refusal(f"The source of {path} is {mount['source']!r}. Write it like {SOURCES[kind][1]}.")
    if kind in SOURCES and (not mounted or unit_name(path) in host.storage["own_units"]):
        if point["has_files"] and not mount["hide_files"]:
            raise Refusal(f"{path} has files, which a mount would hide. Move them away, or set hide_files for it.")
        return True
    if mounted and unit_name(path) not in host.storage["own_units"]:
        if (kind == "gpfs" and mounted["fstype"] != "gpfs") or (
            kind in SOURCES and mounted["source"] != mount["source"]
        ):
            found = f"{mounted['source']} ({mounted['fstype']})"
            raise Refusal(f"{path} already has {found} mounted. Unmount that, or give it the type external.")
        if mounted["read_only"] != mount["read_only"]:
            found = "read-only" if mounted["read_only"] else "writable"
            raise Refusal(f"{path} is mounted {found}, and not by Railyard. Remount it, or correct its read_only.")
    return False
