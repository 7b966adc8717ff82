"""Which of a host's adapters are on the compute fabric. Their names come from drivers that a run may load first."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import Refusal, some_of
from ...module_utils.hardware.nvidia_smi import sysfs_bus_id
from ...module_utils.records import Adapter
from ...module_utils.topology import pairing
from . import gpu_stack
from .context import HostContext
from .inputs import Host


def awaits_drivers(host: Host) -> bool:
    """Until they are loaded, GPUs have no minor numbers and adapters no names."""
    needs = ["rdma_name", "interface"] if host.settings["rdma_ipoib_networks"] else ["rdma_name"]
    infiniband = [adapter for adapter in host.machine["adapters"] if adapter["kind"] == "infiniband"]
    nameless = any(adapter.get(need) is None for adapter in infiniband for need in needs)
    return gpu_stack.awaits_driver(host) or (nameless and host.settings["rdma_stack"] != "none")


def is_known(context: HostContext) -> bool:
    """Whether this pass of the planner can rely on the host's minor numbers and adapter names."""
    return context.inputs.drivers_are_final or not awaits_drivers(context.host)


def declared_adapters(host: Host) -> list[str]:
    return host.settings["nccl_adapters"] or [name for row in host.settings["nccl_pairing"] for name in row["adapters"]]


def fabric_adapters(host: Host) -> list[Adapter]:
    declared = declared_adapters(host)
    if declared and host.machine["gpus"]:
        return find(declared, host.machine["adapters"], "adapter")
    return pairing.compute_adapters(host.machine)


def find(names: list[str], devices: list[Any], kind: str) -> list[Any]:
    """The devices that the operator names, by bus id or by RDMA name."""
    by_name = {key: device for device in devices for key in (device["bus_id"], device.get("rdma_name")) if key}
    keys = []
    for name in names:
        try:
            keys.append(
                sysfs_bus_id(name if name.count(":") == 2 else f"0:{name}") if "." in name else name.removesuffix(":1")
            )
        except ValueError:
            keys.append(name)
    if missing := [name for name, key in zip(names, keys, strict=True) if key not in by_name]:
        known = some_of([device.get("rdma_name") or device["bus_id"] for device in devices])
        raise Refusal(f"It has no {kind} {some_of(missing)}. Choose from {known}.")
    return [by_name[key] for key in dict.fromkeys(keys)]
