"""The scheduler interface, for a host on which no scheduler starts jobs."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..errors import Refusal
from . import usage
from .interface import Demand, Job, NodeState, Reservation, Resource, TrialResult


class NoScheduler:
    """It has no nodes and no jobs. Its only work is the processes that use a resource in `protected`."""

    def __init__(self, protected: Collection[Resource] = tuple(Resource)) -> None:
        self._protected = protected

    def node(self, name: str) -> NodeState | None:
        return None

    def nodes(self) -> dict[str, NodeState]:
        return {}

    def jobs_on(self, name: str) -> list[str]:
        return []

    def jobs(self, node: str | None = None) -> list[Job]:
        return []

    def job(self, job: str) -> Job | None:
        return None

    def gpus_held(self, job: str, node: str) -> set[int]:
        return set()

    def reservations(self) -> list[Reservation]:
        return []

    def busy_nodes(self, among: Collection[str] | None = None) -> set[str]:
        return set()

    def job_counts(self) -> dict[str, int]:
        return {}

    def demands(self) -> list[Demand]:
        return []

    def local_work(self, disturbed: Collection[Resource]) -> list[str]:
        work = []
        if Resource.GPUS in disturbed and Resource.GPUS in self._protected:
            work += usage.gpus_in_use()
        if Resource.MOUNTS in disturbed and Resource.MOUNTS in self._protected:
            work += usage.mounts_in_use()
        return work

    def fence(self, names: Sequence[str], reason: str) -> None:
        _refuse_any(names)

    def release(self, names: Sequence[str]) -> None:
        _refuse_any(names)

    def cancel_fence(self, names: Sequence[str]) -> None:
        _refuse_any(names)

    def give_up(self, name: str, reason: str) -> None:
        _refuse_any([name])

    def vacate(self, names: Collection[str]) -> None:
        _refuse_any(list(names))

    def set_note(self, name: str, note: str) -> None:
        _refuse_any([name])

    def move_job(self, job: str) -> None:
        raise Refusal(f"This host has no scheduler that could move job {job}.")

    def put_first(self, job: str) -> None:
        self.move_job(job)

    def tell_owner(self, job: str, text: str) -> None:
        raise Refusal(f"This host has no scheduler that knows job {job}.")

    def run_test_job(self, candidates: Sequence[str], seconds: int) -> TrialResult:
        return TrialResult("not run", "no scheduler")


def _refuse_any(names: Sequence[str]) -> None:
    """Silence would let the caller believe that the node is fenced."""
    if names:
        raise Refusal(f"{names[0]} is not a node of any scheduler.")
