"""The form that a host's text variables must have, so that none can break out of a file or a command."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from ..errors import Finding
from .inputs import Settings

ONE_NAME = "Give each name alone, as one item."
LABEL = (r"[A-Za-z0-9][\w.-]{0,63}", "Use letters, digits, dots and hyphens.")
URL = (r"(https?|file):/[^\s@]+", "Give an address without white space. A password belongs in /etc/apt/auth.conf.d.")
SHA256 = (r"[0-9A-Fa-f]{64}", "Give the 64 digits that sha256sum prints.")
# A variable, or an option of its entries -> a pattern for its value or for each item, and the fix.
SHAPES = {
    "base_time_servers": (r"[A-Za-z0-9:][\w.:-]*", ONE_NAME),
    "base_packages": (r"[a-z0-9][a-z0-9+.-]+", ONE_NAME),
    "slurm_ssh_admins": (r"[\w.@][\w.@-]*", ONE_NAME),
    "slurm_switches": LABEL,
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
    "rdma_doca_url": URL,
    "rdma_doca_version": LABEL,
}


def check_shapes(settings: Settings) -> list[Finding]:
    problems = [
        # An address may hold a password.
        Finding("", f"{name} cannot hold {'that' if '@' in text and ':/' in text else repr(text)}", fix)
        for name, (pattern, fix) in SHAPES.items()
        for text in _texts(settings, name)
        if not re.fullmatch(pattern, text, re.ASCII)
    ]
    if not re.fullmatch(SHAPES["cuda_version"][0], settings["cuda_version"], re.ASCII):
        settings["cuda_version"] = "auto"  # So that planning can go on.
    for network in list(settings["rdma_ipoib_networks"]):
        try:
            ipaddress.IPv4Network(network, strict=False)
        except ValueError:
            problems.append(Finding("", f"rdma_ipoib_networks cannot hold {network!r}", "Write it like 10.2.0.0/16."))
            settings["rdma_ipoib_networks"].remove(network)
    return problems


def _texts(settings: Settings, name: str) -> list[str]:
    variable, _, option = name.partition(".")
    values: list[Any] = _as_list(settings[variable])
    return [text for entry in values for text in _as_list(entry[option])] if option else values


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
