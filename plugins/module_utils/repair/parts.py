"""A node's GPUs by serial number and slot. They are noted while all is well, since a lost GPU tells nothing."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..disk import write_atomically
from ..hardware import identity
from ..hardware.sysfs import read_text
from .record import FORMAT, HOME

PARTS = HOME / "parts.json"


def gpus_in(xml: str, sysfs: Path) -> dict[str, str]:
    """A description of each GPU that gives its serial number or UUID, by bus id."""
    slots = {read_text(path): path.parent.name for path in sysfs.glob("bus/pci/slots/*/address")}
    described = {}
    for bus_id, gpu in identity.gpus_in(xml).items():
        facts = {"serial": gpu.get("serial"), "module": gpu.get("module"), "slot": slots.get(bus_id.rpartition(".")[0])}
        if "serial" not in gpu:
            facts["UUID"] = gpu["uuid"]
        described[bus_id] = ", ".join([f"GPU {bus_id}", *(f"{key} {value}" for key, value in facts.items() if value)])
    return described


def noted() -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError, KeyError):
        return {str(bus_id): str(text) for bus_id, text in dict(json.loads(PARTS.read_bytes())["gpus"]).items()}
    return {}


def note(xml: str, sysfs: Path) -> None:
    with suppress(OSError):
        write_atomically(PARTS, json.dumps({"format": FORMAT, "gpus": noted() | gpus_in(xml, sysfs)}).encode(), 0o644)


def describe(bus_ids: Sequence[str], sysfs: Path) -> str:
    """The first of these GPUs that is known, or else the server."""
    if known := [text for bus_id, text in noted().items() if bus_id.startswith(tuple(bus_ids))]:
        return known[0]
    serial = read_text(sysfs / "class/dmi/id/product_serial")
    return f"the server with serial {serial}" if serial else "not known"
