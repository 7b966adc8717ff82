"""What a node's findings ask of the repair service: the first step to try, and the GPUs that no job survives on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..verdicts import REBOOT, REBOOT_WHEN_IDLE, Result
from . import gpus

# From the mildest to the hardest.
LADDER = ("reset", "reboot", "power-cycle", "person")
# The other checks are about cables, file servers and settings. The agent returns a node by itself once they pass.
HARDWARE = (
    *("xid", "gpus", "memory", "pcie", "pcie_errors", "nvlink", "slowdown", "fabric"),
    *("host_memory", "memory_size", "nvme", "raid", "lockup"),
)
# A reset of the GPUs cannot reach these.
BEYOND_A_RESET = ("Xid 79", "init failed")
# After these, the GPU runs no further work. A fault that a job might survive is not listed.
FATAL = (gpus.LOST, *(f"Xid {code}" for code in (46, 48, 62, 79, 95, 110, 119, 120, 158, 171, 172)))


class Need(NamedTuple):
    step: str
    # The same on all nodes that have this fault.
    fault: str
    # By the scheduler's numbers.
    lost_gpus: tuple[int, ...] = ()


def first_step(result: Result) -> str | None:
    if result.level == "warn":
        return "reset" if result.remedy == REBOOT_WHEN_IDLE else None
    if result.level != "fail":
        return None
    if result.remedy not in (REBOOT, REBOOT_WHEN_IDLE):
        return "person" if result.check in HARDWARE else None
    is_one_gpus_xid = result.check == "xid" and result.code not in BEYOND_A_RESET and "SXid" not in result.code
    return "reset" if is_one_gpus_xid or result.check == "memory" or result.code == gpus.NEEDS_RESET else "reboot"


def to_mend(found: list[Result]) -> list[Result]:
    """The findings that a step could clear, the hardest first."""
    steps = {result: step for result in found if (step := first_step(result))}
    return sorted(steps, key=lambda result: -LADDER.index(steps[result]))


def of(found: list[Result], gpu_numbers: Mapping[str, int]) -> Need | None:
    if not (faults := to_mend(found)):
        return None
    lost = {
        number
        for fault in faults
        if fault.level == "fail" and fault.code in FATAL
        for bus_id, number in gpu_numbers.items()
        if bus_id.startswith(fault.gpus)
    }
    return Need(first_step(faults[0]) or "person", f"{faults[0].check} {faults[0].code}".strip(), tuple(sorted(lost)))
