"""Who is watched, from where, and what a host's firewall lets in."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.records import GROUPS, PROVIDER_SLURM, TARGET_FILE, Node
from .inputs import Host, Inputs
from .repositories import KEYS, Repositories
from .users import plan_users

NODE_EXPORTER_PORT, DCGM_EXPORTER_PORT = 9100, 9400


def plan_host(host: Host, inputs: Inputs, stack: dict[str, Any] | None) -> tuple[dict[str, Any] | None, list[Finding]]:
    if not inputs.monitor:
        return None, []
    settings, sources = host.settings, Repositories(host)
    has_dcgm = bool(stack and stack["has_dcgm"])
    exports_gpus = stack is not None and (
        has_dcgm if settings["exporters_dcgm"] is None else settings["exporters_dcgm"]
    )
    if stack and not has_dcgm and settings["exporters_dcgm"] is None:
        fix = "Set cuda_origin: nvidia, or exporters_dcgm to true or false."
        sources.warnings.append(Finding(host.inventory_name, "Without NVIDIA's repository it has no GPU metrics", fix))
    is_server = host.inventory_name == inputs.monitor
    if is_server and settings["grafana_enabled"]:
        base, key = settings["grafana_url"].rstrip("/"), f"{KEYS}/railyard-grafana.asc"
        if base not in host.stack["apt_urls"]:
            sources.download(f"{base}/gpg.key", key, settings["grafana_key_sha256"], "grafana_key_sha256")
            sources.add_source("grafana", base, "stable", key, ["main"])
    # Slurm numbers GPUs by device file, and DCGM by bus id.
    by_bus = sorted(host.machine["gpus"], key=lambda gpu: gpu["bus_id"]) if exports_gpus else []
    plan = {
        "is_server": is_server,
        "admin_uids": _admin_uids(host, inputs) if is_server else [],
        "exports_gpus": exports_gpus,
        "dcgm_ids": sorted(range(len(by_bus)), key=lambda index: by_bus[index]["minor"] or 0),
        "grafana": {"downloads": sources.downloads, "files": sources.files},
    }
    return plan, sources.warnings


def _admin_uids(host: Host, inputs: Inputs) -> list[int]:
    """Who may use Alertmanager."""
    users, _, _ = plan_users(inputs.settings, inputs.memory)
    operator = host.status.get("operator")
    uids = {0, *host.settings["prometheus_admin_uids"], *(user["uid"] for user in users if user["admin"])}
    return sorted(uids | {operator["uid"]} if operator else uids)


def plan_cluster(
    inputs: Inputs, known: Mapping[str, Node], host_plans: Mapping[str, dict[str, Any]]
) -> dict[str, Any] | None:
    """A file for each host, so that runs on different hosts cannot undo each other."""
    by_host = {node["inventory_name"]: node for node in known.values()}
    if inputs.monitor not in by_host:
        return None
    files = []
    for host, plan in host_plans.items():
        ports = {"node": NODE_EXPORTER_PORT} | (
            {"dcgm": DCGM_EXPORTER_PORT} if plan["monitoring"]["exports_gpus"] else {}
        )
        node = by_host[host]
        groups = [
            {"targets": [f"{node['address']}:{port}"], "labels": {"job": job, "node": node["name"]}}
            for job, port in ports.items()
        ]
        files.append({"path": TARGET_FILE.format(node["name"]), "content": json.dumps(groups) + "\n"})
    files += [{"path": TARGET_FILE.format(node["name"]), "state": "absent"} for node in _left_all_groups(inputs, known)]
    return {"server": inputs.monitor, "address": by_host[inputs.monitor]["address"], "target_files": files}


def plan_off(
    inputs: Inputs, known: Mapping[str, Node], host_plans: Mapping[str, dict[str, Any]]
) -> tuple[dict[str, Any], list[Finding]]:
    """`parts` names what each host of the run has and should not. No play reaches `former_hosts`."""
    if inputs.monitor and not any(node["inventory_name"] == inputs.monitor for node in known.values()):
        # The old server goes on until the new one is there.
        return {"parts": {}, "former_hosts": []}, []
    parts, warnings = {}, []
    for host in inputs.hosts:
        if (name := host.inventory_name) in host_plans:
            wanted = _wanted_parts(host, host_plans[name]["monitoring"], inputs)
            if unwanted := [part for part in host.status.get("monitoring_parts", []) if part not in wanted]:
                parts[name] = unwanted
                cause = f"The step monitoring turns off its {', '.join(unwanted)}"
                warnings.append(Finding(name, cause, "Packages and data stay."))
    former = [
        node for node in _left_all_groups(inputs, known) if node["inventory_name"] in inputs.groups.get("all", [])
    ]
    for node in known.values():
        name = node["inventory_name"]
        if node in former:
            cause = "It is in none of Railyard's groups any more, so the step monitoring stops its part"
            warnings.append(Finding(name, cause, "Then forget it with the playbook remove_nodes."))
        elif "monitoring" in node["groups"] and name not in inputs.groups.get("monitoring", []):
            cause = "It has left the group monitoring, but is not in this run, so its services and alerts go on"
            warnings.append(Finding(name, cause, "Run site.yml with it in the inventory and in --limit."))
    hosts = [{"name": node["inventory_name"], "machine_id": node["machine"]["machine_id"]} for node in former]
    return {"parts": parts, "former_hosts": hosts}, warnings


def _wanted_parts(host: Host, plan: dict[str, Any] | None, inputs: Inputs) -> set[str]:
    if plan is None:
        return set()
    has_grafana, has_logs = plan["is_server"] and host.settings["grafana_enabled"], host.settings["logs_enabled"]
    wanted = {
        "node_exporter": True,
        "dcgm_exporter": plan["exports_gpus"],
        "slurm_metrics": host.inventory_name == inputs.controller,
        "prometheus": plan["is_server"],
        "grafana": has_grafana,
        "grafana_repository": has_grafana,
        "logs": has_logs,
        "log_rotation": has_logs and plan["is_server"],
    }
    return {part for part, is_wanted in wanted.items() if is_wanted}


def _left_all_groups(inputs: Inputs, known: Mapping[str, Node]) -> list[Node]:
    """The recorded hosts whose only group was monitoring, and which are out of it."""
    members = {name for group in (*GROUPS, PROVIDER_SLURM) for name in inputs.groups.get(group, [])}
    return [
        node
        for node in known.values()
        if set(node["groups"]).intersection(GROUPS) == {"monitoring"} and node["inventory_name"] not in members
    ]


def trusted_networks(host: Host) -> list[str]:
    """MPI, NCCL and srun choose their ports, so the cluster's own networks are open as a whole."""
    settings = host.settings
    if not settings["firewall_enabled"]:
        return []
    if not settings["railyard_network"]:
        raise Refusal("The firewall must know the cluster's network. Set railyard_network.")
    named = [settings["railyard_network"], *settings["rdma_ipoib_networks"], *settings["firewall_trusted_networks"]]
    return list(map(str, ipaddress.collapse_addresses(ipaddress.IPv4Network(each, strict=False) for each in named)))
