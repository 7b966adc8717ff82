"""The text of Enroot's settings and credentials."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..errors import Refusal
from ..text import HEADER

ENROOT_CONF = "/etc/enroot/enroot.conf"
KEPT = "# The lines below are not Railyard's, and are kept.\n"
OVERRIDDEN = "# Overridden by Railyard: "
SHARED_CREDENTIALS = "/etc/enroot/shared"
OWN_OR_SHARED = f'$(d=${{XDG_CONFIG_HOME:-~/.config}}/enroot; [ -d "$d" ] && echo "$d" || echo {SHARED_CREDENTIALS})'


def foreign_settings(text: str) -> dict[str, str]:
    """Returns the settings in an enroot.conf that Railyard did not write."""
    before, _, rest = text.partition(HEADER)
    foreign = (before + rest.partition(KEPT)[2]).replace(OVERRIDDEN, "")
    return dict(re.findall(r"^[ \t]*([A-Za-z_]+)[ \t=]+(\S.*?)\s*$", foreign, re.MULTILINE))


def enroot_conf(
    local: str, shares_credentials: bool, overrides: Mapping[str, Any], foreign: Mapping[str, str] | None = None
) -> str:
    """Returns the text of enroot.conf: Railyard's paths, the operator's `overrides`, then the `foreign` settings.

    Enroot evaluates each value in a shell, and would take 0 and off for true, so those are written as n.
    """
    settings: dict[str, Any] = {
        "ENROOT_RUNTIME_PATH": "/run/enroot/user-$(id -u)",
        "ENROOT_CACHE_PATH": f"{local}/cache/user-$(id -u)",
        "ENROOT_DATA_PATH": f"{local}/data/user-$(id -u)",
        "ENROOT_TEMP_PATH": f"{local}/tmp",
        "ENROOT_CONFIG_PATH": OWN_OR_SHARED if shares_credentials else None,
    }
    lines = []
    for name, value in (settings | dict(overrides)).items():
        if not re.fullmatch(r"ENROOT_[A-Z_]+|SSL_CERT_(DIR|FILE)|(all|no|https?)_proxy", name):
            raise Refusal(f"Enroot ignores the key {name!r} of enroot_conf. Write it like ENROOT_MOUNT_HOME.")
        if not str(value).isprintable() or isinstance(value, (list, dict)):
            raise Refusal(f"In enroot_conf, {name} is not one line of text. Correct it.")
        if value is not None:
            lines.append(f"{name} {_as_enroot_reads_it(name, value)}\n")
    if foreign:
        taken = {name for name, value in settings.items() if value} | overrides.keys()
        lines += [KEPT, *(f"{OVERRIDDEN if name in taken else ''}{name} {value}\n" for name, value in foreign.items())]
    return HEADER + "".join(lines)


def _as_enroot_reads_it(name: str, value: object) -> str:
    is_switch = not re.search(r"TIMEOUT|RETRIES|MAX_", name)
    if is_switch and str(value).lower() in ("0", "off", "false"):
        return "n"
    return "y" if value is True else str(value)


def nccl_mounts(foreign_topology_file: str | None) -> str:
    """Returns Enroot's fstab lines that mount NCCL's settings and topology file in every container."""
    mounts = {"/etc/nccl.conf": "file", "/etc/nccl": "dir"}
    if re.fullmatch(r"(?!/etc/nccl/)/[\w./+-]+", foreign_topology_file or ""):
        mounts[str(foreign_topology_file)] = "file"
    lines = (f"{path} {path} none x-create={kind},bind,ro,nofail,silent 0 -1\n" for path, kind in mounts.items())
    return "# Written by Railyard. NCCL reads its settings inside the container.\n" + "".join(lines)


def netrc(credentials: list[dict[str, Any]]) -> str:
    """Returns the registries' logins as a netrc file."""
    lines = []
    for entry in credentials:
        machines = [entry["registry"].partition(":")[0]]
        if entry["registry"] == "nvcr.io":
            machines.append("authn.nvidia.com")  # NGC hands out its tokens from this second host.
        lines += [f"machine {machine} login {entry['login']} password {entry['password']}\n" for machine in machines]
    return "".join(lines)
