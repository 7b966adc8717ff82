"""A Weka client: its agent, and its cores and memory in Weka's terms and in Slurm's."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Refusal
from ..hardware.sysfs import expand_list
from ..host.packages import CACHE
from .inputs import Host

MEMORY_PER_CORE_MIB = 5120


def plan_agent(host: Host, source: str) -> dict[str, Any]:
    backend = re.split("[,/]", source)[0]
    url = host.settings["weka_installer_url"] or f"http://{backend}{':14000' * (':' not in backend)}/dist/v1/install"
    installer = {"url": url, "path": f"{CACHE}/weka-install", "sha256": host.settings["weka_installer_sha256"]}
    return {"downloads": [] if host.storage["has_weka"] else [installer]}


def client_cores(host: Host) -> list[int]:
    """Indexes into the host's cores: the last ones of the NUMA node of Weka's first interface, and never core 0."""
    settings, cores = host.settings, host.storage["cores"]
    if settings["weka_mode"] == "udp":
        return []
    interface = next(iter(settings["weka_interfaces"]), "").partition("/")[0]
    numa = next((adapter["numa_node"] for adapter in host.machine["adapters"] if adapter["interface"] == interface), -1)
    near = set(expand_list(host.machine["numa_cpus"].get(str(numa), "")))
    usable = [index for index, cpus in enumerate(cores) if 0 not in cpus and (not near or cpus[0] in near)]
    if not 1 <= settings["weka_cores"] <= len(usable):
        raise Refusal(
            f"weka_cores is {settings['weka_cores']}, and Weka can have 1 to {len(usable)}. Choose one of those."
        )
    return usable[-settings["weka_cores"] :]


def mount_options(host: Host) -> list[str]:
    if host.settings["weka_mode"] == "udp":
        return ["net=udp", "num_cores=0"]
    options = [f"core={host.storage['cores'][index][0]}" for index in client_cores(host)]
    return options + [f"net={interface}" for interface in host.settings["weka_interfaces"]]


def slurm_keys(host: Host) -> dict[str, Any]:
    """Slurm numbers CPUs core by core, unlike the kernel. It takes a list or a count, so the list holds both."""
    cores, own = host.storage["cores"], client_cores(host)
    memory = host.settings["weka_memory_mib"]
    keys: dict[str, Any] = {
        "MemSpecLimit": MEMORY_PER_CORE_MIB * max(1, len(own)) if memory is None else memory or None
    }
    if own:
        others = [index for index in reversed(range(len(cores))) if index not in own]
        threads = len(cores[0])
        reserved = sorted(own + others[: host.settings["slurm_reserved_cores"]])
        keys |= {
            "CpuSpecList": [index * threads + n for index in reserved for n in range(threads)],
            "CoreSpecCount": None,
        }
    return keys
