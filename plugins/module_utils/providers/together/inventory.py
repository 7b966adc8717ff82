"""From a Together cluster to hosts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...errors import Refusal
from ...records import PROVIDER_SLURM
from ..hosts import SourceHost, source_host
from .client import Together, live_workers


def fetch(options: Mapping[str, Any]) -> list[SourceHost]:
    cluster = Together(options).find_any(options["cluster"])
    if cluster is None or cluster["cluster_type"] != "SLURM":
        return []
    workers = live_workers(cluster)
    if (listed := sum(node["num_gpus"] for node in workers)) < cluster["num_gpus"]:
        raise Refusal(
            f"Together lists {listed} of its {cluster['num_gpus']} GPUs ({cluster['status']}). Wait until it has all."
        )
    jump = (
        f"{options['user']}@{options['bastion'] or 'ssh.{cluster_id}.{region}.cloud.together.ai'.format_map(cluster)}"
    )
    if not re.fullmatch(r"\w[\w.-]*@\w[\w.:-]*", jump, re.ASCII):
        raise Refusal(f"{jump!r} cannot be a bastion. Correct `user` or `bastion`.")
    common = {
        "ansible_user": options["user"],
        "ansible_ssh_common_args": f"-o ProxyJump={jump}",
        "together_cluster_id": cluster["cluster_id"],
    }
    hosts = [source_host("slurm-login", ["slurm_login", PROVIDER_SLURM], gpu_count=0, **common)]
    for node in workers:
        name = (node.get("slurm_worker_hostname") or node["host_name"]).removesuffix(f".{options['node_domain']}")
        own = {
            "ansible_host": f"{name}.{options['node_domain']}",
            "together_instance_id": node.get("instance_id"),
            "together_status": node["status"],
        }
        model = cluster["gpu_type"].removesuffix("_PCI").replace("RTX_", "RTX").partition("_")[0].lower()
        hosts.append(source_host(name, ["gpu_nodes", PROVIDER_SLURM], model, node["num_gpus"], **common, **own))
    return hosts
