"""What azure.azcollection.azure_rm leaves out. It has no word of GPUs, spot priority or the fabric."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..records import SPOT_NODES
from .hosts import SourceHost, groups_of_roles, source_host

SIZES = {"standard_nd96isr_h100_v5": ("h100", 8)}


def describe(known: Mapping[str, Mapping[str, Any]]) -> list[SourceHost]:
    return [_host(name, variables) for name, variables in known.items() if variables.get("virtual_machine_size")]


def _host(name: str, variables: Mapping[str, Any]) -> SourceHost:
    tags = variables.get("tags") or {}
    model, count = SIZES.get(variables["virtual_machine_size"].lower(), (None, None))
    is_spot = str(tags.get("railyard_spot")).lower() in ("true", "yes")
    # InfiniBand joins only the machines of one scale set.
    scale_set = (variables.get("vmss") or {}).get("name")
    return source_host(
        name, groups_of_roles(tags.get("railyard_role", "")) + [SPOT_NODES] * is_spot, model, count, [scale_set]
    )
