"""What Railyard knows about GPUs and boards. A new model is a new row."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..records import Gpu, Machine

NVIDIA = "10de"

# PCI device id -> the GPU's type in Slurm.
GPU_TYPES = {
    "20b0": "a100",
    "20b2": "a100",
    "20b5": "a100",
    "20f1": "a100",
    "2321": "h100",
    "2330": "h100",
    "2331": "h100",
    "2339": "h100",
    "2335": "h200",
    "233b": "h200",
    "2342": "gh200",
    "2348": "gh200",
    "26b9": "l40s",
    "27b8": "l4",
    "2901": "b200",
    "2941": "gb200",
    "3182": "b300",
    "31c2": "gb300",
}


class Platform(NamedTuple):
    name: str
    gpu_type: str
    nvswitches: int
    gpus: int


PLATFORMS = (
    Platform("HGX A100", "a100", nvswitches=6, gpus=8),
    Platform("HGX H100", "h100", nvswitches=4, gpus=8),
    Platform("HGX H200", "h200", nvswitches=4, gpus=8),
)


def gpu_type(gpu: Gpu) -> str:
    from_name = re.sub(r"[^a-z0-9]+", "_", (gpu["name"] or "").lower().removeprefix("nvidia")).strip("_")
    return GPU_TYPES.get(gpu["device_id"]) or from_name or f"gpu_{gpu['device_id']}"


def platform_of(machine: Machine) -> Platform | None:
    types = {gpu_type(gpu) for gpu in machine["gpus"]}
    return next((row for row in PLATFORMS if types == {row.gpu_type} and machine["nvswitches"] == row.nvswitches), None)
