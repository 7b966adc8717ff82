"""The form that a host's text variables must have, so that none can break out of a file or a command."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from ...module_utils.errors import Finding
from .inputs import Settings

ONE_NAME = "Give each name alone, as one item."
LABEL = (r"[A-Za-z0-9][\w.-]{0,63}", "Use letters, digits, dots and hyphens.")
URL = (r"(https?|file):/[^\s@]+", "Give an address without white space. A password belongs in /etc/apt/auth.conf.d.")
SHA256 = (r"[0-9A-Fa-f]{64}", "Give the 64 digits that sha256sum prints.")
PATH = (r"(/+(?!\.\.?(/|$))[\w.+-]+)+/*", "Give an absolute path of letters, digits, dots and hyphens.")
VERSION = (r"\d+\.\d+\.\d+", "Write three numbers, such as 4.1.2.")
IMAGE = (r"\w[\w./:@-]+", "Give the image's name and tag alone.")
WORD = (r"[!-~]+", "It cannot have white space.")
SECRET = ("enroot_credentials.password",)
# A variable, or an option of its entries -> a pattern for its value or for each item, and the fix.
SHAPES = {
    "base_time_servers": (r"[A-Za-z0-9:][\w.:-]*", ONE_NAME),
    "base_packages": (r"[a-z0-9][a-z0-9+.-]+", ONE_NAME),
    "base_unpinned_packages": (r"[a-z0-9*][a-z0-9+.*-]+", ONE_NAME),
    "slurm_ssh_admins": (r"[\w.@][\w.@-]*", ONE_NAME),
    "slurm_switches": LABEL,
    "railyard_placement": LABEL,
    "tcpxo_plugin_image": IMAGE,
    "tcpxo_rxdm_image": IMAGE,
    "tcpxo_transport_url": URL,
    "tcpxo_module_url": URL,
    "base_proxy": (r"https?://[\w.-]+(:\d+)?/?", "Write it like http://proxy.example.com:3128, without a password."),
    "base_proxy_exceptions": (r"[\w.-]+", ONE_NAME),
    "nvidia_driver_version": (r"\d{3}\.\d+(\.\d+)?", 'Write it in quotes, as nvidia-smi prints it: "580.178.04".'),
    "tcpxo_interfaces": LABEL,
    "cuda_version": (r"auto|none|\d\d\.\d\d?", 'Write auto, none, or a release such as "13.0".'),
    "nccl_version": (r"\d+\.\d+\.\d+", "Write it like 2.30.7."),
    "nvidia_cpu_governor": LABEL,
    "nvidia_gpu_models.device_id": (r"(0x)?[0-9A-Fa-f]{4}", "Give the four digits after 10de: in `lspci -nn`."),
    "nvidia_gpu_models.type": (r"[a-z][a-z0-9_]{0,39}", "Use lower-case letters, digits and underscores."),
    "nvidia_kernel": (r"\d[\w.+-]+", "Write it as `uname -r` prints it."),
    "nvidia_keyring_sha256": SHA256,
    "nvidia_nvlink_domain": LABEL,
    "nvidia_power_limit": (r"[1-9]\d{1,3} ?[Ww%]?", "Write whole watts, such as 600, or a share such as 90%."),
    "nvidia_repository_url": URL,
    "rdma_doca_key_sha256": SHA256,
    "rdma_doca_key_url": URL,
    "rdma_doca_url": URL,
    "rdma_doca_version": LABEL,
    "container_toolkit_key_sha256": SHA256,
    "container_toolkit_url": URL,
    "enroot_credentials.login": WORD,
    "enroot_credentials.password": WORD,
    "enroot_credentials.registry": (r"[\w.-]+(:\d+)?", "Give its host name, such as nvcr.io."),
    "enroot_image_dir": PATH,
    "enroot_images.name": LABEL,
    "enroot_images.source": (
        r"(docker|dockerd|podman)://(?![^#/]*:[^#/]*@(?!sha256:))[\w$][\w$@#:./-]*",
        "Write it like docker://nvcr.io#nvidia/pytorch:25.10-py3. A password belongs in enroot_credentials.",
    ),
    "enroot_local_dir": PATH,
    "enroot_url": URL,
    "enroot_version": VERSION,
    "lustre_networks": (r"[a-z0-9]+\([\w.,-]+\)(,[a-z0-9]+\([\w.,-]+\))*", "Write it like o2ib0(ib0),tcp0(eth0)."),
    "nfs_exports.mode": (r"[0-7]{3,4}", 'Write it in quotes, such as "1777".'),
    "nfs_exports.path": PATH,
    "pyxis_sha256": SHA256,
    "pyxis_url": URL,
    "pyxis_version": VERSION,
    "scratch_devices": (
        r"/dev/disk/by-(id|path)/[\w.:*?\[\]+-]+",
        "Name disks under /dev/disk/by-id: other names move between boots.",
    ),
    "scratch_path": PATH,
    "slurm_plugstack": (
        r"(required|optional) [\w./+-]+\.so( (?:(?!#)[!-~])+)*",
        "Name each plugin, as in: optional /usr/lib/x.so key=value. A # would begin a comment.",
    ),
    "storage_mounts.options": (r"[\w.,:=/+@-]+", "Give each option alone, without white space."),
    "storage_mounts.path": PATH,
    "accept_schedule": (r"[\w*:.,/~ +-]+", 'Write a systemd calendar event, such as "Sun 03:00".'),
    "accept_storage_path": PATH,
    "grafana_key_sha256": SHA256,
    "grafana_url": URL,
    "logs_elasticsearch_url": (r"https?://[\w.-]+(:\d+)?/?", "Write it like https://search.example.com:9200."),
    "health_max_drained": (r"auto|\d{1,6}|(100|[1-9]\d?) ?%", "Write a count, a share such as 10%, or auto."),
    "logs_elasticsearch_index": LABEL,
    "nccl_tests_sha256": SHA256,
    "nccl_tests_url": URL,
    "nccl_tests_version": VERSION,
    "prometheus_retention": (r"[1-9]\d*[hdwy]", "Write it like 30d."),
    "weka_installer_sha256": SHA256,
    "weka_installer_url": URL,
    "weka_interfaces": (r"[\w.-]+(/[\d.]+)*", "Write it like ib0, or eth1/10.1.0.5/16."),
}
RANGES = {
    # Below the time that a unit is given to start, so that the mount's own error is the one reported.
    "storage_timeout": (1, 280),
    "health_interval": (1, 600),
    "health_tool_timeout": (1, 600),
    "health_shared_percent": (1, 100),
    "health_strikes": (1, 1000),
    "prometheus_scrape_seconds": (1, 60),
    "prometheus_admin_uids": (0, 2**32 - 2),
    "firewall_open_ports": (1, 65535),
    "grafana_port": (1024, 65535),
    "logs_keep_days": (1, 3650),
}


def check_ranges(settings: Settings) -> list[Finding]:
    return [
        Finding("", f"{name} is out of range", f"Choose {low} to {high}.")
        for name, (low, high) in RANGES.items()
        if not all(low <= number <= high for number in _as_list(settings[name]))
    ]


def check_shapes(settings: Settings) -> list[Finding]:
    """Of those variables that `settings` has."""
    return [
        # An address may hold a password.
        Finding("", f"{name} cannot hold {'that' if name in SECRET or '@' in text else repr(text)}", fix)
        for name, (pattern, fix) in SHAPES.items()
        for text in _texts(settings, name)
        if not re.fullmatch(pattern, text, re.ASCII)
    ]


def repair_for_planning(settings: Settings) -> list[Finding]:
    """Takes out the bad values that the planner could not get past, so that it can list the other problems."""
    problems = []
    if not re.fullmatch(SHAPES["cuda_version"][0], settings["cuda_version"], re.ASCII):
        settings["cuda_version"] = "auto"
    if not re.fullmatch(SHAPES["nvidia_driver_version"][0], settings["nvidia_driver_version"] or "", re.ASCII):
        settings["nvidia_driver_version"] = None
    for name in ("rdma_ipoib_networks", "firewall_trusted_networks"):
        for network in list(settings[name]):
            try:
                ipaddress.IPv4Network(network, strict=False)
            except ValueError:
                problems.append(Finding("", f"{name} cannot hold {network!r}", "Write it like 10.2.0.0/16."))
                settings[name].remove(network)
    return problems


def _texts(settings: Settings, name: str) -> list[str]:
    variable, _, option = name.partition(".")
    values: list[Any] = _as_list(settings.get(variable))
    return [text for entry in values for text in _as_list(entry[option])] if option else values


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
