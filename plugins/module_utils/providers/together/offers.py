"""Chooses where, and with which driver, a new Together cluster can be made. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...errors import Refusal
from .client import Record

# Each option that narrows the choice, with its field in an entry of a region's `driver_versions`.
DRIVER_FIELDS = {"driver": "nvidia_driver_version", "cuda": "cuda_version", "os": "os"}


class Offer(NamedTuple):
    region: str
    # Its id is valid only in that region.
    driver: Record


def find(regions: list[Record], options: Mapping[str, Any]) -> list[Offer]:
    """Each region that has the GPU, in the order to try them, with the newest driver that fits."""
    by_name = {region["name"]: region for region in regions}
    offers, reasons = [], []
    for name in options["regions"] or by_name:
        if name not in by_name:
            raise Refusal(f"Together has no region {name}. Choose from {', '.join(by_name)}.")
        gpu_types = by_name[name].get("supported_instance_types") or []
        drivers = by_name[name].get("driver_versions") or []
        fitting = [driver for driver in drivers if _fits(driver, options)]
        if options["gpu_type"] not in gpu_types:
            reasons.append(f"{name} has {', '.join(gpu_types) or 'no GPU'}")
        elif not fitting:
            reasons.append(f"{name} has {', '.join(map(describe, drivers)) or 'no driver'}")
        else:
            offers.append(Offer(name, _newest(name, fitting)))
    if not offers:
        raise Refusal(f"No region has that GPU and driver: {'; '.join(reasons)}. Choose from those.")
    return offers


def describe(driver: Record) -> str:
    text = f"driver {driver['nvidia_driver_version']} with CUDA {driver['cuda_version']}"
    return f"{text} on {driver['os']}" if driver.get("os") else text


def _fits(driver: Record, options: Mapping[str, Any]) -> bool:
    return all(options[option] in (None, driver.get(field)) for option, field in DRIVER_FIELDS.items())


def _newest(region: str, drivers: list[Record]) -> Record:
    newest = max(drivers, key=_version)
    systems = sorted({driver.get("os") or "" for driver in drivers if _version(driver) == _version(newest)})
    if len(systems) > 1:
        raise Refusal(
            f"In {region}, driver {newest['nvidia_driver_version']} comes with {', '.join(systems)}. "
            "Set `os` to one of them."
        )
    return newest


def _version(driver: Record) -> list[list[int]]:
    texts = (driver["nvidia_driver_version"], driver["cuda_version"])
    return [[int(part) for part in text.split(".") if part.isdigit()] for text in texts]
