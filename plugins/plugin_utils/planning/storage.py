"""One host's mounts and scratch space."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.records import EXPORT_FILE, NFS_EXPORTED
from ...module_utils.text import HEADER
from . import lustre, weka
from .inputs import Host, Inputs, Settings

UNITS = "/etc/systemd/system"
FSTYPES = {"nfs": "nfs", "lustre": "lustre", "weka": "wekafs"}
SERVER = r"[A-Za-z0-9][\w.-]*"
SOURCES = {
    "nfs": (rf"{SERVER}:/[\w./+-]*", "server:/export"),
    "lustre": (lustre.SOURCE, "10.0.0.1@o2ib:10.0.0.2@o2ib:/scratch, with a colon between failover servers"),
    "weka": (rf"{SERVER}(:\d+)?(,{SERVER}(:\d+)?)*/[\w.-]+", "backend1,backend2/default"),
}
DEFAULT_OPTIONS = {"nfs": ["hard", "nconnect=8"], "lustre": ["flock"], "weka": []}
OPPOSITES = {"soft": "hard", "softerr": "hard", "localflock": "flock", "noflock": "flock"}
UNIT_NEEDS = {
    "lustre": "Wants=railyard-lustre-tuning.service\n",
    "weka": "Wants=weka-agent.service\nAfter=weka-agent.service\n",
}


def paths_to_examine(settings: Settings, exports: list[dict[str, Any]]) -> list[str]:
    return _paths_with_scratch([*settings["storage_mounts"], *exports], settings)


def _paths_with_scratch(mounts: list[dict[str, Any]], settings: Settings) -> list[str]:
    scratch = [settings["scratch_path"]] if settings["scratch_devices"] else []
    return [tidy(path) for path in [*(mount["path"] for mount in mounts), *scratch]]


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


def warnings(host: Host, inputs: Inputs) -> list[Finding]:
    found = []
    is_server = host.inventory_name == inputs.nfs_server and inputs.nfs_exports
    # A former server's exports are left, since a host outside this run may still have them mounted.
    if NFS_EXPORTED in host.stack.get("hooks", []) and not is_server:
        cause = "It is no longer the NFS server, and still has Railyard's exports"
        fix = f"Once no host mounts them, run `rm {EXPORT_FILE.format('*')} {NFS_EXPORTED}; exportfs -ra` there."
        found.append(Finding(host.inventory_name, cause, fix))
    for mount in host.settings["storage_mounts"]:
        if any(re.search(r"(secret|password|token)=", option) for option in mount["options"]):
            cause = f"An option of {mount['path']} holds a secret, and every user can read mount options"
            found.append(Finding(host.inventory_name, cause, "Keep it in a file, as with Weka's auth_token_path."))
    return found


def has_weka(settings: Settings) -> bool:
    return any(mount["type"] == "weka" for mount in settings["storage_mounts"])


def plan_storage(host: Host, address: str, inputs: Inputs, nfs_address: str | None) -> dict[str, Any]:
    """Raises Refusal."""
    settings = host.settings
    mounts = [mount | {"path": tidy(mount["path"])} for mount in settings["storage_mounts"]]
    exports = [export | {"path": tidy(export["path"])} for export in inputs.nfs_exports]
    is_server = host.inventory_name == inputs.nfs_server
    if exports and not is_server:
        if nfs_address is None:
            raise Refusal(f"The NFS server {inputs.nfs_server} is not set up yet. Include it in the run.")
        own = {mount["path"] for mount in mounts}
        common = {"type": "nfs", "options": [], "shared": True}
        mounts += [common | e | {"source": f"{nfs_address}:{e['path']}"} for e in exports if e["path"] not in own]
    paths = _paths_with_scratch(mounts, settings)
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise Refusal(f"Two mounts have the path {twice}. Keep one.")
    managed = [mount for mount in sorted(mounts, key=lambda mount: mount["path"]) if _is_ours(host, mount)]
    units = {unit_name(mount["path"]): _unit(host, mount) for mount in managed}
    stale = [unit for unit in host.storage["own_units"] if unit not in units]
    scratch = _scratch(host)
    required = [
        {
            "path": mount["path"],
            "unit": unit_name(mount["path"]) if mount in managed else None,
            "hide_files": mount["hide_files"],
        }
        for mount in sorted(mounts, key=lambda mount: mount["path"])
    ]
    required += [{"path": scratch, "unit": "railyard-scratch.service", "hide_files": False}] * bool(scratch)
    sources = {kind: [mount["source"] for mount in managed if mount["type"] == kind] for kind in FSTYPES}
    services = [*units, *["railyard-lustre-tuning.service"] * bool(sources["lustre"])]
    # Weka may also be among the mounts that are managed elsewhere.
    mounted = filter(None, (point["mounted"] for point in host.storage["points"].values()))
    uses_weka = has_weka(settings) or any(each["fstype"] == FSTYPES["weka"] for each in mounted)
    shared = [mount for mount in mounts if mount["shared"]] + exports * is_server
    return {
        "required": required,
        "in_use": bool(required or host.storage["in_use"]),
        "files": [{"path": f"{UNITS}/{unit}", "content": text} for unit, text in units.items()],
        "services": [
            *({"name": unit, "watch": [f"{UNITS}/{unit}"]} for unit in services),
            *([] if uses_weka else weka.agent_to_stop(host)),
        ],
        # The unit goes last, so that a mount which is in use is tried again.
        "unmount": [
            {"run": ["sh", "-c", 'systemctl stop "${0##*/}" && rm "$0"', path], "unless": ["test", "!", "-e", path]}
            for path in (f"{UNITS}/{unit}" for unit in reversed(stale))
        ],
        "packages": ["nfs-common"] * bool(sources["nfs"]),
        "lustre": lustre.plan_lustre(host, address, sources["lustre"]) if sources["lustre"] else None,
        "lustre_units": [unit_name(mount["path"]) for mount in managed if mount["type"] == "lustre"],
        "weka": weka.plan_agent(host, sources["weka"][0]) if sources["weka"] else None,
        "slurm_keys": weka.slurm_keys(host) if has_weka(settings) and host.runs_jobs else {},
        "scratch": scratch,
        "exported": [
            {"path": export["path"], "state": "directory", "mode": export["mode"]} for export in exports * is_server
        ],
        "shared_writable": [mount["path"] for mount in shared if not mount["read_only"]],
    }


def export_files(inputs: Inputs, addresses: dict[str, str]) -> list[dict[str, str]]:
    """One file for each client, so that runs with different limits cannot undo each other."""
    return [
        {
            "path": EXPORT_FILE.format(name),
            "content": HEADER + "".join(_export(e, address) for e in inputs.nfs_exports),
        }
        for name, address in addresses.items()
        if inputs.nfs_exports
    ]


def _export(export: dict[str, Any], address: str) -> str:
    # Root on the cluster's own hosts creates homes and imports images there.
    access = "ro" if export["read_only"] else "rw"
    return f"{tidy(export['path'])} {address}({access},sync,no_subtree_check,no_root_squash)\n"


def _is_ours(host: Host, mount: dict[str, Any]) -> bool:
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


def _unit(host: Host, mount: dict[str, Any]) -> str:
    kind = mount["type"]
    given = [option for item in mount["options"] for option in item.split(",")]
    taken = {OPPOSITES.get(option, option.partition("=")[0]) for option in given}
    options = [option for option in DEFAULT_OPTIONS[kind] if option.partition("=")[0] not in taken] + given
    options += weka.mount_options(host) if kind == "weka" else []
    return (
        f"{HEADER}[Unit]\nAfter=railyard-ipoib.service\nStartLimitIntervalSec=0\n{UNIT_NEEDS.get(kind, '')}\n"
        f"[Mount]\nWhat={mount['source']}\nWhere={mount['path']}\nType={FSTYPES[kind]}\n"
        f"Options={','.join([*options, *['ro'] * mount['read_only'], '_netdev'])}\n"
        f"TimeoutSec={host.settings['storage_timeout']}\n"
    )


def _scratch(host: Host) -> str | None:
    if not host.settings["scratch_devices"]:
        return None
    path = tidy(host.settings["scratch_path"])
    point = host.storage["points"][path]
    if problems := host.storage["scratch_problems"]:
        raise Refusal(f"For scratch, {'; '.join(problems)}. Correct scratch_devices, or wipe such a disk yourself.")
    if point["has_files"] or point["is_link"] or (point["mounted"] and not host.storage["scratch_exists"]):
        raise Refusal(f"{path} has files, is a link or is already mounted. Empty it, or choose another scratch_path.")
    return path
