"""Which adapters carry a node's GPU traffic, and which of them is nearest to each GPU."""

from __future__ import annotations

from collections import Counter

from ..records import Adapter, Gpu, Machine, PciDevice

# A host bridge, a root port and a switch's upstream port.
SHARED_SWITCH_DEPTH = 3


def shared_depth(first: PciDevice, second: PciDevice) -> int:
    """Returns how many PCI bridges, counted from the root, are above both devices."""
    pairs = list(zip(first["pci_path"], second["pci_path"], strict=False))
    return next((depth for depth, (one, other) in enumerate(pairs) if one != other), len(pairs))


def closeness(gpu: Gpu, adapter: Adapter) -> int:
    """Returns a score that is higher for a closer pair.

    Shared bridges count most, and the same NUMA node breaks ties.
    """
    score = 2 * shared_depth(gpu, adapter)
    return score + 1 if gpu["numa_node"] == adapter["numa_node"] else score


def nearest(gpu: Gpu, adapters: list[Adapter]) -> list[Adapter]:
    """Returns the adapters that tie for being closest to the GPU."""
    best = max((closeness(gpu, adapter) for adapter in adapters), default=0)
    return [adapter for adapter in adapters if closeness(gpu, adapter) == best]


def compute_adapters(machine: Machine) -> list[Adapter]:
    """Returns the adapters that carry the GPUs' traffic.

    They are all one model of card: the model that is closest to the GPUs overall. Link state plays no part, so a port
    that is down does not change the answer.
    """
    usable = [adapter for adapter in machine["adapters"] if adapter["rdma_name"] and not adapter["manages_nvlink"]]
    functions = Counter(_card(adapter) for adapter in machine["adapters"])
    models: dict[tuple[str, str, str, int], list[Adapter]] = {}
    for adapter in usable:
        model = (adapter["kind"], adapter["vendor"], adapter["device_id"], functions[_card(adapter)])
        models.setdefault(model, []).append(adapter)

    def merit(adapters: list[Adapter]) -> tuple[int, bool, int]:
        total = sum(max(closeness(gpu, adapter) for adapter in adapters) for gpu in machine["gpus"])
        return total, adapters[0]["kind"] == "infiniband", len(adapters)

    best = max(models.values(), key=merit, default=[])
    if not machine["gpus"]:
        return best
    near = {adapter["bus_id"] for gpu in machine["gpus"] for adapter in nearest(gpu, best)}
    return [adapter for adapter in best if adapter["bus_id"] in near]


def has_flat_view(machine: Machine, adapters: list[Adapter]) -> bool:
    """Whether this is a virtual machine that hides its PCIe switches. NCCL then silently turns GPUDirect off."""
    depths = [shared_depth(gpu, adapter) for gpu in machine["gpus"] for adapter in adapters]
    return machine["virtual"] and bool(depths) and max(depths) < SHARED_SWITCH_DEPTH


def _card(adapter: Adapter) -> str:
    return adapter["bus_id"].rpartition(".")[0]
