"""The scheduler interface, for a cluster that has Slurm and Kubernetes side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from .interface import Demand, Job, NodeState, Reservation, Resource, Scheduler, TrialResult


class BothSchedulers:
    """Hands each question to the scheduler that has the node or job. It refuses when either is silent."""

    def __init__(self, slurm: Scheduler, kubernetes: Scheduler) -> None:
        self._slurm, self._kubernetes = slurm, kubernetes

    def node(self, name: str) -> NodeState | None:
        return self._kubernetes.node(name) or self._slurm.node(name)

    def nodes(self) -> dict[str, NodeState]:
        return self._slurm.nodes() | self._kubernetes.nodes()

    def jobs_on(self, name: str) -> list[str]:
        return self._of_node(name).jobs_on(name)

    def jobs(self, node: str | None = None) -> list[Job]:
        return self._of_node(node).jobs(node) if node else self._slurm.jobs() + self._kubernetes.jobs()

    def job(self, job: str) -> Job | None:
        return self._of_job(job).job(job)

    def gpus_held(self, job: str, node: str) -> set[int]:
        return self._of_job(job).gpus_held(job, node)

    def reservations(self) -> list[Reservation]:
        return self._slurm.reservations() + self._kubernetes.reservations()

    def busy_nodes(self, among: Collection[str] | None = None) -> set[str]:
        if among is None:
            return self._slurm.busy_nodes() | self._kubernetes.busy_nodes()
        return {name for scheduler, names in self._split(among) for name in scheduler.busy_nodes(names)}

    def job_counts(self) -> Counter[str]:
        return Counter(self._slurm.job_counts()) + Counter(self._kubernetes.job_counts())

    def demands(self) -> list[Demand]:
        return self._slurm.demands() + self._kubernetes.demands()

    def local_work(self, disturbed: Collection[Resource]) -> list[str]:
        return self._slurm.local_work(disturbed) + self._kubernetes.local_work(disturbed)

    def fence(self, names: Sequence[str], reason: str) -> None:
        for scheduler, own in self._split(names):
            scheduler.fence(own, reason)

    def release(self, names: Sequence[str]) -> None:
        for scheduler, own in self._split(names):
            scheduler.release(own)

    def cancel_fence(self, names: Sequence[str]) -> None:
        for scheduler, own in self._split(names):
            scheduler.cancel_fence(own)

    def give_up(self, name: str, reason: str) -> None:
        self._of_node(name).give_up(name, reason)

    def vacate(self, names: Collection[str]) -> None:
        for scheduler, own in self._split(names):
            scheduler.vacate(own)

    def set_note(self, name: str, note: str) -> None:
        self._of_node(name).set_note(name, note)

    def move_job(self, job: str) -> None:
        self._of_job(job).move_job(job)

    def put_first(self, job: str) -> None:
        self._of_job(job).put_first(job)

    def tell_owner(self, job: str, text: str) -> None:
        self._of_job(job).tell_owner(job, text)

    def run_test_job(self, candidates: Sequence[str], seconds: int) -> TrialResult:
        """One in each. A failure outranks a pass, and a pass outranks a test that could not run."""
        results = [scheduler.run_test_job(own, seconds) for scheduler, own in self._split(candidates)]
        for verdict in ("failed", "passed", "not run"):
            if alike := [result for result in results if result.verdict == verdict]:
                nodes = [name for result in alike for name in result.nodes]
                return TrialResult(alike[0].verdict, ", and ".join(result.reason for result in alike), nodes)
        return TrialResult("not run", "no idle node")

    def _of_node(self, name: str) -> Scheduler:
        return self._kubernetes if self._kubernetes.node(name) else self._slurm

    def _of_job(self, job: str) -> Scheduler:
        return self._kubernetes if "/" in job else self._slurm

    def _split(self, names: Collection[str]) -> list[tuple[Scheduler, list[str]]]:
        if len(names) <= 1:
            return [(self._of_node(name), [name]) for name in names]
        with_pods = self._kubernetes.nodes().keys()
        parts = [
            (self._slurm, [name for name in names if name not in with_pods]),
            (self._kubernetes, [name for name in names if name in with_pods]),
        ]
        return [(scheduler, own) for scheduler, own in parts if own]
