"""What hardware a node should have. A node never defines its own normal."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from ...module_utils.errors import Finding
from ...module_utils.hardware.catalog import NVIDIA, platform_of
from ...module_utils.records import Machine
from .inputs import Host

MEMORY_TOLERANCE = 0.02


def infiniband_count(machine: Machine) -> int:
    return sum(adapter["kind"] == "infiniband" and not adapter["manages_nvlink"] for adapter in machine["adapters"])


TRAITS: dict[str, Callable[[Machine], int | str]] = {
    "GPUs": lambda machine: len(machine["gpus"]),
    "InfiniBand adapters": infiniband_count,
    "memory": lambda machine: machine["memory_mib"] // 1024,
    "CPU count": lambda machine: machine["cpu"]["threads"],
    "system": lambda machine: f"{machine['os']} {machine['os_version']}",
    "kernel": lambda machine: machine["kernel"],
    "driver": lambda machine: machine["driver_version"] or "missing",
}


class Peers:
    """Peers are GPU nodes with the same processors and the same GPU model."""

    def __init__(self, machines: Iterable[Machine]) -> None:
        self._counts: dict[tuple[Hashable, str], Counter[int | str]] = defaultdict(Counter)
        for machine in machines:
            for trait, read in TRAITS.items():
                self._counts[self._kind(machine), trait][read(machine)] += 1

    def usual(self, machine: Machine, trait: str) -> int | str:
        """The most common value. In a tie the larger wins: parts fail more often than they appear."""
        counts = self._counts[self._kind(machine), trait]
        return max(counts, key=lambda value: (counts[value], value), default=TRAITS[trait](machine))

    @staticmethod
    def _kind(machine: Machine) -> Hashable:
        return machine["cpu"]["model"], machine["cpu"]["cores"], frozenset(gpu["device_id"] for gpu in machine["gpus"])


def check_gpu_node(host: Host, peers: Peers, recorded: Machine | None, needs_driver: bool) -> list[Finding]:
    machine, name = host.machine, host.inventory_name
    gpus = machine["gpus"]
    if not gpus:
        return [
            Finding(name, "It is in gpu_nodes, but has no GPU on its PCI bus", "Repair it, or move it to cpu_nodes.")
        ]
    if vendors := {gpu["vendor"] for gpu in gpus} - {NVIDIA}:
        cause = f"It has GPUs that are not NVIDIA's (vendor {', '.join(sorted(vendors))})"
        return [Finding(name, cause, "Remove those cards, or take it out of gpu_nodes.")]
    found = [
        *_check_count(host, "GPUs", "railyard_expected_gpus", peers, recorded),
        *_check_count(host, "InfiniBand adapters", "railyard_expected_adapters", peers, recorded),
    ]
    if not needs_driver:
        return found
    if host.driver_error:
        cause = f"NVIDIA's driver does not answer: {host.driver_error}"
        found.append(Finding(name, cause, "Install or repair the driver."))
    elif lost := [gpu["bus_id"] for gpu in gpus if gpu["minor"] is None]:
        cause = f"The driver sees {len(gpus) - len(lost)} of {len(gpus)} GPUs, and not {', '.join(lost)}"
        found.append(Finding(name, cause, "Look for an Xid in its kernel log, then reboot or repair it."))
    return found


def differences(host: Host, peers: Peers) -> list[Finding]:
    """Warnings about differences from its peers that are no reason to keep jobs off the node."""
    found = []
    for trait in ("CPU count", "system", "kernel", "driver"):
        own, usual = TRAITS[trait](host.machine), peers.usual(host.machine, trait)
        if own != usual and "missing" not in (own, usual):
            cause = f"Its {trait} is {own}, and that of its peers {usual}"
            found.append(Finding(host.inventory_name, cause, "Bring them in line."))
    own_gib, usual_gib = host.machine["memory_mib"] // 1024, int(peers.usual(host.machine, "memory"))
    if own_gib + 1 < usual_gib * (1 - MEMORY_TOLERANCE):
        cause = f"It has {own_gib} GiB of memory, and its peers {usual_gib}"
        found.append(Finding(host.inventory_name, cause, "Look for a failed module."))
    return found


def _check_count(host: Host, parts: str, variable: str, peers: Peers, recorded: Machine | None) -> list[Finding]:
    count = int(TRAITS[parts](host.machine))
    platform = platform_of(host.machine) if parts == "GPUs" else None
    if host.settings[variable] is not None:
        expected, source = host.settings[variable], f"{variable} says"
    elif platform:
        expected, source = platform.gpus, f"an {platform.name} board has"
    else:
        expected, source = int(peers.usual(host.machine, parts)), "its peers have"
        if recorded and (before := int(TRAITS[parts](recorded))) > expected:
            expected, source = before, "it had"
        # Only a floor: MAAS counts what it saw, and so would call a node with 7 of 8 GPUs whole.
        if parts == "GPUs" and (listed := host.settings["railyard_gpu_count"] or 0) > expected:
            expected, source = listed, "its inventory says"
    if count >= expected:
        return []
    fix = f"Repair it, or set {variable} for it if that is intended."
    return [Finding(host.inventory_name, f"It has {count} of {expected} {parts} ({source} {expected})", fix)]
