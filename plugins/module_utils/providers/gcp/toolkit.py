"""The `vars` of a Cluster Toolkit deployment file, as options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

OPTIONS = {
    "project_id": "project",
    "zone": "zone",
    "disk_size_gb": "disk_gb",
    "network_name_system": "network",
    "subnetwork_name_system": "subnetwork",
}
NODE_SET = {
    "a3mega_cluster_size": "count",
    "a3mega_reservation_name": "reservation",
    "a3mega_maintenance_interval": "maintenance_interval",
    "a3mega_enable_spot_vm": "spot",
}


def apply(options: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Options that are set outrank the file. Also returns the names that have no effect."""
    given = dict(options["toolkit_vars"].get("vars", options["toolkit_vars"]))
    merged = dict(options) | {
        option: given[name] for name, option in OPTIONS.items() if given.get(name) and not options[option]
    }
    if "a3mega_cluster_size" in given and not options["node_sets"]:
        node_set = {option: given.get(name) or None for name, option in NODE_SET.items()}
        merged["node_sets"] = [
            node_set
            | {
                "name": "gpu",
                "count": int(node_set["count"] or 0),
                "create_reservation": False,
                "compact_placement": True,
            }
        ]
    return merged, sorted(given.keys() - {*OPTIONS, *NODE_SET, "region"})
