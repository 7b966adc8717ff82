"""From Compute Engine's instances to hosts."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Any

from ...records import SPOT_NODES
from ..hosts import SourceHost, groups_of_roles, learn_host_key, source_host
from .client import ROLE_LABEL, Google, Record, last_part


def fetch(options: Mapping[str, Any]) -> list[SourceHost]:
    """Stopped instances stay listed: to the cluster they are dead nodes, not gone ones."""
    return [describe(instance, options) for instance in Google(options).instances(options["cluster"])]


def placement(instance: Record) -> list[str]:
    """From the sub-block upwards. Each name includes those above it, because alone it is not unique."""
    status = instance.get("resourceStatus", {})
    if topology := status.get("physicalHostTopology"):
        parts = [topology[level] for level in ("cluster", "block", "subblock") if topology.get(level)]
    else:
        parts = status.get("physicalHost", "").strip("/").split("/")[:-1]
    return ["-".join(part[-16:] for part in parts[:depth]) for depth in range(len(parts), 0, -1)]


def describe(instance: Record, options: Mapping[str, Any]) -> SourceHost:
    name, zone, labels = instance["name"], last_part(instance["zone"]), instance["labels"]
    gpus = instance.get("guestAccelerators", [])
    model = re.match(r"nvidia-(?:tesla-)?([a-z0-9]+)", last_part(gpus[0]["acceleratorType"])) if gpus else None
    tunnel = [
        "gcloud",
        "compute",
        "start-iap-tunnel",
        name,
        "%p",
        "--listen-on-stdin",
        f"--project={options['project']}",
        f"--zone={zone}",
        "--verbosity=warning",
    ]
    ssh = learn_host_key(f"compute.{instance['id']}")
    if options["iap"]:
        ssh += ["-o", f"ProxyCommand={shlex.join(tunnel)}"]
    # A label cannot hold a plus sign or a comma, so two hyphens part its roles.
    groups = groups_of_roles(labels.get(ROLE_LABEL, "").replace("--", "+"))
    if instance.get("scheduling", {}).get("provisioningModel") == "SPOT":
        groups.append(SPOT_NODES)
    return source_host(
        name,
        groups,
        gpu_model=model[1] if model else None,
        gpu_count=sum(gpu["acceleratorCount"] for gpu in gpus),
        placement=placement(instance),
        ansible_host=instance["networkInterfaces"][0].get("networkIP"),
        ansible_ssh_common_args=shlex.join(ssh),
        gcp_zone=zone,
        gcp_status=instance["status"],
        gcp_machine_type=last_part(instance["machineType"]),
        gcp_labels=labels,
        gcp_upcoming_maintenance=instance.get("resourceStatus", {}).get("upcomingMaintenance"),
    )
