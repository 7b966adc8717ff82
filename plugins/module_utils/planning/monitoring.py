"""Who is watched, from where, and what a host's firewall lets in."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Mapping
from typing import Any

from ..errors import Finding, Refusal
from ..records import TARGET_FILE, Node
from .inputs import Host, Inputs
from .repositories import KEYS, Repositories

NODE_EXPORTER_PORT, DCGM_EXPORTER_PORT = 9100, 9400


def plan_host(host: Host, inputs: Inputs, stack: dict[str, Any] | None) -> tuple[dict[str, Any] | None, list[Finding]]:
    if not inputs.monitor:
        return None, []
    settings, sources = host.settings, Repositories(host)
    has_dcgm = bool(stack and stack["dcgm_packages"])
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
        "exports_gpus": exports_gpus,
        "dcgm_ids": sorted(range(len(by_bus)), key=lambda index: by_bus[index]["minor"] or 0),
        "grafana": {"downloads": sources.downloads, "files": sources.files},
    }
    return plan, sources.warnings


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
    return {"server": inputs.monitor, "address": by_host[inputs.monitor]["address"], "target_files": files}


def trusted_networks(host: Host) -> list[str]:
    """MPI, NCCL and srun choose their ports, so the cluster's own networks are open as a whole."""
    settings = host.settings
    if not settings["firewall_enabled"]:
        return []
    if not settings["railyard_network"]:
        raise Refusal("The firewall must know the cluster's network. Set railyard_network.")
    named = [settings["railyard_network"], *settings["rdma_ipoib_networks"], *settings["firewall_trusted_networks"]]
    return list(map(str, ipaddress.collapse_addresses(ipaddress.IPv4Network(each, strict=False) for each in named)))
