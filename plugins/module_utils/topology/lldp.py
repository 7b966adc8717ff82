"""Reads `lldpctl -f json`, whose shape changes with the number of neighbours."""

from __future__ import annotations

import json
from typing import Any


def switches_by_interface(text: str) -> dict[str, str]:
    """Returns the name of the switch on each interface.

    The result is empty if lldpd has heard nothing or is not running.
    """
    try:
        entries: Any = json.loads(text)["lldp"]["interface"]
        found = {}
        for entry in entries if isinstance(entries, list) else [entries]:
            for interface, neighbour in entry.items():
                chassis = neighbour["chassis"]
                # A switch that sends no name has its details where the name would be.
                found[interface] = str(chassis["id"]["value"] if "id" in chassis else next(iter(chassis)))
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
        return {}
    return found
