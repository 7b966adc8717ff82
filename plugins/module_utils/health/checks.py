"""The registry of health checks. The agent runs these and no others, and the policy takes their scopes from here."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from ..verdicts import Result
from . import host_probes, probes
from .probes import Round


class Scope(Enum):
    # The fault is this node's alone, so the node is drained at once.
    NODE = "node"
    # The cause may be the storage, the fabric, the room or an update. The agent first asks how many nodes have it.
    SHARED = "shared"


class Check(NamedTuple):
    name: str
    scope: Scope
    # Reads the node and judges it. Checks that name the same probe share one run of it in each round.
    probe: Callable[[Round], list[Result]]
    # Run it every second, not every health_interval. Only for a probe that can never block.
    continuous: bool = False

    def run(self, this_round: Round) -> list[Result]:
        """Never raises. A probe that breaks makes its own checks unknown, and no others."""
        try:
            return [result for result in this_round.results_of(self.probe) if result.check == self.name]
        except Exception as error:
            return [Result(self.name, "unknown", f"the check {self.name} broke ({error!r})"[:300])]


# When several checks fail, the first of them gives the drain its reason.
REGISTRY = (
    Check("driver", Scope.SHARED, probes.gpu_state),
    Check("gpus", Scope.NODE, probes.gpu_state),
    Check("memory", Scope.NODE, probes.gpu_state),
    Check("slowdown", Scope.SHARED, probes.gpu_state),
    Check("pcie", Scope.NODE, probes.gpu_state),
    Check("fabric", Scope.SHARED, probes.gpu_state),
    Check("nvlink", Scope.NODE, probes.nvlinks),
    Check("ports", Scope.SHARED, probes.fabric_ports),
    Check("subnet", Scope.SHARED, probes.fabric_ports),
    Check("acs", Scope.SHARED, probes.pcie_access_control),
    Check("mounts", Scope.SHARED, probes.required_mounts),
    Check("disk", Scope.SHARED, probes.free_space),
    Check("memory_size", Scope.SHARED, host_probes.memory_size),
    Check("raid", Scope.NODE, host_probes.raid_arrays),
    Check("pcie_errors", Scope.NODE, host_probes.pcie_errors),
    Check("leftovers", Scope.NODE, host_probes.leftover_processes),
    Check("programs", Scope.SHARED, host_probes.site_programs),
    Check("xid", Scope.NODE, probes.kernel_messages, continuous=True),
    Check("host_memory", Scope.NODE, probes.kernel_messages, continuous=True),
    Check("nvme", Scope.NODE, probes.kernel_messages, continuous=True),
    Check("lockup", Scope.NODE, probes.kernel_messages, continuous=True),
    Check("adapter", Scope.SHARED, probes.kernel_messages, continuous=True),
)


def run_checks(this_round: Round, continuous: bool) -> list[Result]:
    """Runs the continuous checks or the others, except those that health_skip names."""
    due = (check for check in REGISTRY if check.continuous == continuous)
    skipped = this_round.config["skip"]
    return [result for check in due if check.name not in skipped for result in check.run(this_round)]


def scope_of(name: str) -> Scope:
    """A stored history may name a check that no longer exists. It gets the more cautious scope."""
    return next((check.scope for check in REGISTRY if check.name == name), Scope.SHARED)
