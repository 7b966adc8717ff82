"""A host that is to become the image of GPU nodes. It may be a virtual machine without their hardware."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

from ...module_utils.errors import Refusal
from ...module_utils.hardware import catalog
from ...module_utils.records import Adapter, Gpu
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.inputs import Host, PackageFile
from . import enroot


class Plan(TypedDict):
    packages: list[str]
    # Enroot's packages, and those of them that come from the control machine.
    debs: list[str]
    uploads: list[PackageFile]


def plan_for(context: HostContext, packages: Iterable[Package]) -> Plan:
    """`packages` are those of every component."""
    enroot_plan = context.ask(enroot.plan_host)
    return Plan(
        packages=sorted({package.name for package in packages}),
        debs=enroot_plan["debs"] if enroot_plan else [],
        uploads=enroot_plan["uploads"] if enroot_plan else [],
    )


def with_planned_hardware(host: Host) -> Host:
    """The host as its copies will be. Raises Refusal."""
    settings, model = host.settings, host.settings["railyard_image_gpu_model"]
    if model is None:
        if not any(gpu["vendor"] == catalog.NVIDIA for gpu in host.machine["gpus"]):
            raise Refusal(
                "It has no NVIDIA GPU to choose a driver by. Name the nodes' GPU in railyard_image_gpu_model."
            )
        return host
    device_ids = {known.type: device_id for device_id, known in catalog.GPU_MODELS.items()}
    device_ids |= {
        entry["type"]: entry["device_id"].lower().removeprefix("0x") for entry in settings["nvidia_gpu_models"]
    }
    if model not in device_ids:
        raise Refusal(f"railyard_image_gpu_model cannot be {model!r}. Choose from {', '.join(sorted(device_ids))}.")
    # On the boards of NVLink 5, the switches show only as adapters.
    has_nvlink5 = settings["railyard_image_nvswitch"] and model in catalog.NVLINK5_TYPES
    adapters = [_adapter(manages_nvlink=False)] if settings["railyard_image_infiniband"] else []
    if has_nvlink5:
        adapters.append(_adapter(manages_nvlink=True))
    gpu = Gpu(
        bus_id="",
        vendor=catalog.NVIDIA,
        device_id=device_ids[model],
        numa_node=0,
        pci_path=[],
        minor=None,
        uuid=None,
        name=None,
    )
    machine = host.machine.copy()
    machine["gpus"], machine["adapters"] = [gpu], adapters
    machine["nvswitches"] = 1 if settings["railyard_image_nvswitch"] and not has_nvlink5 else 0
    has_other_driver = host.stack["has_nvidia_smi"] and host.stack["driver_choice"] is None
    if has_other_driver and machine["driver_version"] is None:
        raise Refusal("It has a driver that cannot be asked without a GPU. Start from a system that has none.")
    # Discovery reports no missing driver on a host without GPUs.
    return replace(host, machine=machine, driver_error=None if machine["driver_version"] else "It has no GPU")


def _adapter(manages_nvlink: bool) -> Adapter:
    return Adapter(
        bus_id="",
        vendor=catalog.MELLANOX,
        device_id="",
        numa_node=0,
        pci_path=[],
        kind="infiniband",
        rdma_name=None,
        guid=None,
        interface=None,
        manages_nvlink=manages_nvlink,
    )


COMPONENT = Component(works_alone=True)
