"""What azure.azcollection.azure_rm leaves out: GPUs, spot priority and the fabric."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import some_of
from ..records import SPOT_NODES
from .hosts import Listing, SourceHost, groups_of_role_tag, source_host

GPUS_OF_SIZE = {"standard_nd96isr_h100_v5": ("h100", 8)}
Machine = Mapping[str, Any]


def describe(known: Mapping[str, Machine]) -> Listing:
    """`known` holds the variables of all hosts read so far. Those from elsewhere are passed over."""
    machines = {name: variables for name, variables in known.items() if variables.get("virtual_machine_size")}
    resource_groups: dict[str | None, set[str | None]] = {}
    for machine in machines.values():
        resource_groups.setdefault(_scale_set(machine), set()).add(machine.get("resource_group"))
    ambiguous = {scale_set for scale_set, groups in resource_groups.items() if scale_set and len(groups) > 1}
    hosts = [_host(name, machine, ambiguous) for name, machine in machines.items()]
    gpu_nodes = [host for host in hosts if "gpu_nodes" in host["groups"]]
    unplaced = [host["name"] for host in gpu_nodes if not host["variables"]["railyard_placement"]]
    if unplaced and len(gpu_nodes) > 1:
        warning = (
            f"Azure's inventory does not give the scale set of {some_of(unplaced)}. Slurm may spread a job over "
            "separate InfiniBand fabrics. Tag each of them railyard_placement, with its scale set's name."
        )
        return Listing(hosts, [warning])
    return Listing(hosts, [])


def _scale_set(machine: Machine) -> str | None:
    """azure_rm gives this only for a Uniform scale set."""
    return (machine.get("vmss") or {}).get("name") or None


def _host(name: str, machine: Machine, ambiguous_scale_sets: set[str]) -> SourceHost:
    # Azure ignores case in the names of tags.
    tags = {key.lower(): str(value) for key, value in (machine.get("tags") or {}).items()}
    model, count = GPUS_OF_SIZE.get(machine["virtual_machine_size"].lower(), (None, None))
    groups = groups_of_role_tag(name, tags)
    if tags.get("railyard_spot", "").lower() in ("true", "yes"):
        groups.append(SPOT_NODES)
    # InfiniBand joins only the machines of one scale set.
    scale_set = _scale_set(machine)
    if scale_set in ambiguous_scale_sets:
        scale_set = f"{machine['resource_group']}-{scale_set}"
    tagged = [place.strip() for place in tags.get("railyard_placement", "").split(",") if place.strip()]
    return source_host(name, groups, model, count, tagged or [scale_set])
