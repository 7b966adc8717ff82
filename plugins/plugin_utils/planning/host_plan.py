"""One host's record, and its part in the cluster."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import Finding
from ...module_utils.records import RECORD_FORMAT, Node
from ...module_utils.slurm import nodes as node_lines
from ...module_utils.slurm import syntax, versions
from . import apt_settings, gpu_stack, identity
from .inputs import Host, Inputs


def record(host: Host, address: str, switches: list[str], stored: Node | None, storage_keys: dict[str, Any]) -> Node:
    """A node that has no driver yet is known by name, and is not offered to Slurm."""
    gpus, settings = _gpus(host), host.settings
    reserved = (settings["slurm_reserved_cores"], settings["slurm_reserved_memory_mib"])
    definition, gres = {}, []
    if gpu_stack.awaits_driver(host) and not gpus:
        if stored:
            definition, gres = stored["definition"], stored["gres"]
    elif host.runs_jobs:
        definition = node_lines.definition(host.machine, gpus, *reserved, storage_keys | settings["slurm_node"])
        gres = node_lines.gres_lines(host.machine, gpus, definition)
    return Node(
        format=RECORD_FORMAT,
        name=identity.node_name(host),
        inventory_name=host.inventory_name,
        address=address,
        groups=sorted(host.groups),
        machine=host.machine,
        definition=definition,
        gres=gres,
        switches=switches,
        nvlink_domain=settings["nvidia_nvlink_domain"] if "gpu_nodes" in host.groups else None,
    )


def check_reservations(node: Node) -> list[Finding]:
    memory = syntax.get(node["definition"], "RealMemory")
    if node["definition"] and (
        node_lines.usable_cpus(node) < 1 or memory.startswith(("0", "-")) or node_lines.usable_memory(node) < 1
    ):
        fix = "Lower slurm_reserved_cores, slurm_reserved_memory_mib, weka_cores or weka_memory_mib."
        return [Finding(node["inventory_name"], "Its reservations leave nothing for jobs", fix)]
    return []


def plan_host(host: Host, node: Node, inputs: Inputs) -> dict[str, Any]:
    settings, status = host.settings, host.status
    is_controller = "slurm_controller" in host.groups
    is_login = inputs.is_login(host)
    own_duties = duties(host, inputs, bool(node["definition"]))
    # Whoever may use sudo passes anyway. Another way of becoming root needs its user named.
    operator = [host.remote_user] if host.remote_user and not status["sudo_user"] else []
    name = node["name"]
    return {
        "name": name,
        "hostname": status["hostname"] if status["hostname"].partition(".")[0] == name else name,
        "duties": own_duties,
        "apt_files": apt_settings.files(host),
        "has_users": is_login or host.runs_jobs,
        "script_kinds": [
            *["login"] * is_login,
            *["compute", "prolog", "epilog"] * host.runs_jobs,
            *["controller_prolog", "controller_epilog"] * is_controller,
        ],
        "slurm_packages": slurm_packages(host, own_duties),
        "gpu_devices": [f"/dev/nvidia{gpu.minor}" for gpu in _gpus(host)],
        "restrict_ssh": settings["slurm_restrict_ssh"] and not (is_login or is_controller),
        "ssh_admins": sorted({"root", *operator, *settings["slurm_ssh_admins"]}),
        "database_cache_mib": min(4096, 2 ** (host.machine["memory_mib"] // 8).bit_length() // 2),
        "proxy_environment": _proxy_environment(settings["base_proxy"], settings["base_proxy_exceptions"]),
        "time_daemon": time_daemon(host),
    }


def duties(host: Host, inputs: Inputs, is_compute: bool) -> list[str]:
    runs = {
        "controller": host.inventory_name == inputs.controller,
        "standby": host.inventory_name in inputs.standbys,
        "compute": is_compute,
        # slurmd and slurmctld already give a host its configuration; sackd would fight them for it.
        "login": inputs.is_login(host) and not ("slurm_controller" in host.groups or host.runs_jobs),
    }
    return [duty for duty, wanted in runs.items() if wanted]


def slurm_packages(host: Host, own_duties: list[str]) -> list[str]:
    if host.status["slurm_version"]:
        schedmd = host.status["slurm_is_schedmd"]
    else:
        schedmd = (host.settings["slurm_repository"] or {}).get("names") == "schedmd"
    return versions.packages(own_duties, schedmd, host.machine["os"])


def time_daemon(host: Host) -> str | None:
    if not host.settings["base_time_enabled"]:
        return None
    return "chrony" if host.settings["base_time_servers"] else host.status["time_daemon"] or "chrony"


def _gpus(host: Host) -> list[node_lines.NodeGpu]:
    return node_lines.node_gpus(host.machine, host.settings["nvidia_gpu_models"]) if "gpu_nodes" in host.groups else []


def _proxy_environment(proxy: str | None, exceptions: list[str]) -> dict[str, str]:
    return {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join(exceptions)} if proxy else {}
