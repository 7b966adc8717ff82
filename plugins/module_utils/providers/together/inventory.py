"""From a Together cluster to hosts."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Any

from ...errors import Refusal
from ...records import PROVIDER_SLURM
from ..hosts import Listing, label, learn_host_key, source_host
from .client import Record, Together, live_workers

LOGIN_NODE = "slurm-login"


def fetch(options: Mapping[str, Any]) -> Listing:
    """Missing workers are only a warning, because `provision` and `destroy` read this inventory too."""
    if not re.fullmatch(r"\w[\w.-]*", options["user"], re.ASCII):
        raise Refusal("`user` is empty, or is no login name. Set it to your login name at Together.")
    cluster = Together(options).find_any(options["cluster"])
    if cluster is None or cluster["cluster_type"] != "SLURM":
        return Listing([], [])
    workers = live_workers(cluster)
    model = cluster["gpu_type"].removesuffix("_PCI").replace("RTX_", "RTX").partition("_")[0].lower()
    login = _connection(cluster, LOGIN_NODE, options)
    hosts = [source_host(LOGIN_NODE, ["slurm_login", PROVIDER_SLURM], gpu_count=0, **login)]
    for node in workers:
        name = (node.get("slurm_worker_hostname") or node["host_name"]).removesuffix(f".{options['node_domain']}")
        variables = _connection(cluster, node.get("instance_id") or node.get("node_id") or name, options)
        variables["ansible_host"] = f"{name}.{options['node_domain']}"
        variables["together_instance_id"] = node.get("instance_id")
        variables["together_status"] = node["status"]
        hosts.append(source_host(name, ["gpu_nodes", PROVIDER_SLURM], model, node["num_gpus"], **variables))
    listed = sum(node["num_gpus"] for node in workers)
    if listed < cluster["num_gpus"]:
        shortfall = f"Together lists {listed} of its {cluster['num_gpus']} GPUs ({cluster['status']})"
        return Listing(hosts, [f"{shortfall}, so the inventory lacks some workers."])
    return Listing(hosts, [])


def _connection(cluster: Record, machine_id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    bastion = options["bastion"] or f"ssh.{cluster['cluster_id']}.{cluster['region']}.cloud.together.ai"
    if not re.fullmatch(r"\w[\w.-]*(:\d+)?", bastion, re.ASCII):
        raise Refusal(f"{bastion!r} cannot be a bastion. Set `bastion` to HOST or HOST:PORT.")
    # Not ProxyJump, whose first hop takes no options from the command line and would ask about the bastion's key.
    proxy = f"ssh -o StrictHostKeyChecking=accept-new -W %h:%p ssh://{options['user']}@{bastion}"
    alias = f"together.{label(cluster['cluster_id'])}.{label(machine_id)}"
    return {
        "ansible_user": options["user"],
        "ansible_ssh_common_args": shlex.join([*learn_host_key(alias), "-o", f"ProxyCommand={proxy}"]),
        "together_cluster_id": cluster["cluster_id"],
    }
