"""How apt, and the updates that run by themselves at night, behave on a host."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.text import HEADER
from .entries import File, file_or_absent
from .inputs import Host, Settings

APT_HEADER = HEADER.replace("#", "//", 1)
# The beginnings of the names of what jobs depend on. These units are never restarted for a library's sake...
JOB_UNITS = (
    *("slurm", "sackd", "munge", "mariadb", "mysql", "nvidia", "nvsm", "dcgm", "opensm", "openibd", "rdma"),
    *("weka", "lnet", "nfs-", "rpc", "docker", "containerd", "railyard"),
)
# ...and these packages, whose own scripts restart their services, are not upgraded unattended.
JOB_PACKAGES = (
    *("slurm", "sackd", "libslurm", "libpam-slurm", "munge", "libmunge", "mariadb-", "galera"),
    *("nvidia-", "libnvidia-", "datacenter-gpu-manager", "nvlsm", "opensm", "doca-", "mlnx-"),
    *("lustre-", "nfs-kernel-server", "docker", "containerd", "moby-"),
)
NEEDRESTART = (
    f"{HEADER}# After an update, list the services that use old libraries, and restart none.\n"
    "$nrconf{restart} = 'l';\n"
    "# These stay up even under `needrestart -r a`.\n"
    f"$nrconf{{override_rc}}{{qr(^({'|'.join(JOB_UNITS)}))}} = 0;\n"
)
UNATTENDED_UPGRADES = f'{APT_HEADER}Unattended-Upgrade::Automatic-Reboot "false";\n' + "".join(
    f'Unattended-Upgrade::Package-Blacklist:: "{name}";\n' for name in JOB_PACKAGES
)


def files(host: Host) -> list[File]:
    """Written whether or not needrestart and unattended-upgrades are there, so that they may come later."""
    guarded = host.settings["base_guard_updates"]
    contents = {
        "/etc/apt/apt.conf.d/90railyard-proxy": proxy(host),
        "/etc/apt/preferences.d/00-railyard-archive": archive_pin(host),
        "/etc/apt/apt.conf.d/99railyard-updates": UNATTENDED_UPGRADES if guarded else "",
        "/etc/needrestart/conf.d/railyard.conf": NEEDRESTART if guarded else "",
    }
    return [file_or_absent(path, text) for path, text in contents.items()]


def proxy_environment(settings: Settings, direct: Sequence[str] = ()) -> dict[str, str]:
    """For programs other than apt. `direct` has more hosts that are reached without the proxy."""
    if not (proxy := settings["base_proxy"]):
        return {}
    exceptions = ",".join([*settings["base_proxy_exceptions"], *direct])
    return {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": exceptions}


def proxy(host: Host) -> str:
    if not host.settings["base_proxy"]:
        return ""
    lines = []
    for scheme in ("http", "https"):
        lines.append(f'Acquire::{scheme}::Proxy "{host.settings["base_proxy"]}";\n')
        lines += [f'Acquire::{scheme}::Proxy::{name} "DIRECT";\n' for name in host.settings["base_proxy_exceptions"]]
    return APT_HEADER + "".join(lines)


def archive_pin(host: Host) -> str:
    """apt takes the first pin that fits a package, and this file sorts before an image's own."""
    if not (names := host.settings["base_unpinned_packages"]):
        return ""
    return f"{HEADER}Package: {' '.join(names)}\nPin: release o={host.machine['os'].capitalize()}\nPin-Priority: 500\n"
