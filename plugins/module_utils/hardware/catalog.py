"""What Railyard knows about GPUs and boards. A new model is a new row."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..records import Gpu, Machine

NVIDIA = "10de"
MELLANOX = "15b3"
AMAZON = "1d0f"


class GpuModel(NamedTuple):
    # The GPU's type in Slurm.
    type: str
    min_branch: int = 0
    min_cuda: tuple[int, int] = (11, 0)
    modules: str = "any"
    link_speed: str = "32.0 GT/s PCIe"
    # Whether its NVLink domain can span nodes, which needs the IMEX service.
    imex: bool = False
    # The number of NVLinks that each GPU has on a board with NVSwitches.
    nvlinks: int = 0


_MODELS = (
    (("20b0", "20b2", "20b5", "20f1"), GpuModel("a100", 450, (11, 0), link_speed="16.0 GT/s PCIe", nvlinks=12)),
    (("2321", "2330", "2331", "2339"), GpuModel("h100", 525, (11, 8), nvlinks=18)),
    (("2335", "233b"), GpuModel("h200", 550, (11, 8), nvlinks=18)),
    (("2342", "2348"), GpuModel("gh200", 535, (12, 2), "open")),
    (("26b9",), GpuModel("l40s", 535, (11, 8), link_speed="16.0 GT/s PCIe")),
    (("27b8",), GpuModel("l4", 535, (11, 8), link_speed="16.0 GT/s PCIe")),
    (("2901",), GpuModel("b200", 570, (12, 8), "open", nvlinks=18)),
    (("2941",), GpuModel("gb200", 570, (12, 8), "open", imex=True, nvlinks=18)),
    (("3182",), GpuModel("b300", 580, (12, 9), "open", nvlinks=18)),
    (("31c2",), GpuModel("gb300", 580, (12, 9), "open", imex=True, nvlinks=18)),
)
GPU_MODELS = {device_id: model for device_ids, model in _MODELS for device_id in device_ids}
# On boards of these, the NVSwitches are managed through adapters and do not show on the PCI bus.
NVLINK5_TYPES = ("b200", "b300")


class Platform(NamedTuple):
    """A GPU board, which fixes how many GPUs and NVSwitches a machine should have."""

    name: str
    gpu_type: str
    nvswitches: int
    gpus: int


PLATFORMS = (
    Platform("HGX A100", "a100", nvswitches=6, gpus=8),
    Platform("HGX H100", "h100", nvswitches=4, gpus=8),
    Platform("HGX H200", "h200", nvswitches=4, gpus=8),
    Platform("HGX B200", "b200", nvswitches=2, gpus=8),
    Platform("HGX B300", "b300", nvswitches=2, gpus=8),
)


def known_model(gpu: Gpu, described: Sequence[Mapping[str, Any]] = ()) -> GpuModel | None:
    """Returns the GPU's model from the catalogue or from `described`, or None if neither has it.

    `described` holds the entries of nvidia_gpu_models. For a GPU in the catalogue, an entry changes only what it sets.
    """
    known = GPU_MODELS.get(gpu["device_id"])
    for entry in described:
        if entry["device_id"].lower().removeprefix("0x") == gpu["device_id"]:
            model = known or GpuModel(entry["type"])
            modules = model.modules if entry["modules"] == "any" else entry["modules"]
            return model._replace(
                type=entry["type"], min_branch=entry["min_branch"] or model.min_branch, modules=modules
            )
    return known


def gpu_model(gpu: Gpu, described: Sequence[Mapping[str, Any]] = ()) -> GpuModel:
    """Returns the known model, or else one named after the GPU's product name or device id."""
    from_name = re.sub(r"[^a-z0-9]+", "_", (gpu["name"] or "").lower().removeprefix("nvidia")).strip("_")
    return known_model(gpu, described) or GpuModel(from_name or f"gpu_{gpu['device_id']}")


def platform_of(machine: Machine) -> Platform | None:
    """Returns the board that this machine has, or None if it has no known board or only a share of one."""
    types = {gpu_model(gpu).type for gpu in machine["gpus"]}
    return next((row for row in PLATFORMS if types == {row.gpu_type} and _has_whole_board(machine, row)), None)


def _has_whole_board(machine: Machine, platform: Platform) -> bool:
    """Whether the machine should have the whole board.

    A virtual machine may have been given only a part of one, but a physical machine with only a part has lost the rest.
    """
    if machine["nvswitches"] == platform.nvswitches or any(each["manages_nvlink"] for each in machine["adapters"]):
        return True
    return not machine["virtual"] and (machine["nvswitches"] > 0 or platform.gpu_type in NVLINK5_TYPES)
