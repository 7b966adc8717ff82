"""A Weka client: its agent, and its cores and memory in Weka's terms and in Slurm's."""

from __future__ import annotations

import re
from typing import Any, TypedDict

from ...module_utils.errors import Refusal
from ...module_utils.hardware.catalog import AMAZON
from ...module_utils.hardware.sysfs import expand_list
from ...module_utils.host.packages import CACHE
from ..planning import apt_sources, mounts
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.entries import Download, Service
from ..planning.inputs import Host
from ..planning.shapes import SHA256, URL, Shape

MEMORY_PER_CORE_MIB = 5120
INSTALLER = f"{CACHE}/weka-install"


BACKEND_PORT = 14000


class Plan(TypedDict):
    node_name: str
    # The installer, where there is no agent yet.
    downloads: list[Download]


def plan_host(context: HostContext) -> Plan | None:
    host, settings = context.host, context.host.settings
    if not (own := context.ask(mounts.decide).managed_of_type("weka")):
        return None
    _warn_without_interface(context)
    sources = apt_sources.Sources(context)
    if not host.storage["has_weka"]:
        backend = re.split("[,/]", own[0]["source"])[0]
        if ":" not in backend:
            backend += f":{BACKEND_PORT}"
        url = settings["weka_installer_url"] or f"http://{backend}/dist/v1/install"
        checksum = "weka_installer_sha256"
        sources.download(url, INSTALLER, settings[checksum], checksum, "weka_installer_url")
    return Plan(node_name=context.name, downloads=sources.downloads)


def agent_to_stop(host: Host) -> list[Service]:
    """For a host without Weka mounts. Railyard fetches the installer only where there is no agent."""
    is_ours = host.storage["has_weka"] and INSTALLER in host.stack["cached_files"]
    return [{"name": "weka-agent", "state": "stopped"}] if is_ours else []


def _warn_without_interface(context: HostContext) -> None:
    """On AWS, Weka makes interfaces of its own."""
    settings = context.host.settings
    declared = [mount for mount in settings["storage_mounts"] if mount["type"] == "weka"]
    names_interfaces = settings["weka_interfaces"] or all("net" in _option_names(mount) for mount in declared)
    is_on_aws = any(adapter["vendor"] == AMAZON for adapter in context.host.machine["adapters"])
    if not (settings["weka_mode"] == "udp" or names_interfaces or is_on_aws):
        cause = "Outside AWS, Weka's DPDK mode cannot mount without a network interface"
        context.warn(cause, "Name one in weka_interfaces, or set weka_mode: udp.")


def _option_names(mount: mounts.Mount) -> set[str]:
    return {re.split("[=:]", option)[0] for item in mount["options"] for option in item.split(",")}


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
    """What the node keeps from jobs for Weka's sake.

    Slurm numbers CPUs core by core, unlike the kernel. It takes a list of CPUs or a count of cores, not both,
    so the list has the cores of slurm_reserved_cores too.
    """
    if not (mounts.has_weka(host.settings) and host.runs_jobs):
        return {}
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


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    shapes={
        "weka_installer_sha256": SHA256,
        "weka_installer_url": URL,
        "weka_interfaces": Shape(r"[\w.-]+(/[\d.]+)*", "Write it like ib0, or eth1/10.1.0.5/16."),
    },
    idle_results=("weka_installed",),
)
