"""What Railyard needs from a scheduler. Code outside Slurm's own components knows a scheduler only by this."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from typing import Literal, NamedTuple, Protocol


class Resource(Enum):
    """Something on a host that a change can disturb."""

    GPUS = "gpus"
    MOUNTS = "mounts"


class NodeState(NamedTuple):
    """One node as its scheduler sees it. The defaults describe an idle node that is in service."""

    # Its daemon has registered, and responds.
    answers: bool = True
    # Somebody has closed it to new jobs. Running jobs go on. Slurm calls this a drain, and Kubernetes a cordon.
    fenced: bool = False
    # The scheduler has given up on the node and its jobs.
    down: bool = False
    # It is defined for a machine that does not exist yet.
    placeholder: bool = False
    idle: bool = True
    # Why it is fenced or down. drains.py tells from this who may release it.
    reason: str = ""
    # Free text that the scheduler keeps for the node. The health agents talk to each other through it.
    note: str = ""
    gpus: int = 0
    allocated_gpus: int = 0
    # The state in the scheduler's own words, for messages only.
    label: str = ""

    @property
    def takes_jobs(self) -> bool:
        return self.answers and not (self.fenced or self.down or self.placeholder)


class TrialResult(NamedTuple):
    """The outcome of a test job."""

    verdict: Literal["passed", "failed", "not run"]
    # Where it ran, or why it failed or did not run.
    reason: str
    nodes: Sequence[str] = ()


class Scheduler(Protocol):
    """Every method raises Refusal when it cannot get an answer. None of them guesses."""

    def node(self, name: str) -> NodeState | None:
        """None when the scheduler has no such node. The cost does not grow with the cluster."""

    def nodes(self) -> dict[str, NodeState]:
        """All nodes, as they were at one moment."""

    def jobs_on(self, name: str) -> list[str]:
        """The ids of the jobs on one node, including suspended ones."""

    def busy_nodes(self, among: Collection[str] | None = None) -> set[str]:
        """The nodes that have jobs, of those in `among` or else of all."""

    def job_counts(self) -> Mapping[str, int]:
        """The number of jobs in each state, such as running or pending."""

    def local_work(self, disturbed: Collection[Resource]) -> list[str]:
        """Describes the work on this host that a change to `disturbed` would harm, without asking any other host."""

    def fence(self, names: Sequence[str], reason: str) -> None:
        """Keeps new jobs off the nodes. It replaces an earlier reason, so the caller checks whose that is."""

    def release(self, names: Sequence[str]) -> None:
        """Puts the nodes back in service, even those that are down."""

    def cancel_fence(self, names: Sequence[str]) -> None:
        """Undoes `fence` and nothing else. It also works on a node that does not answer."""

    def set_note(self, name: str, note: str) -> None:
        """Replaces the node's note."""

    def move_job(self, job: str) -> None:
        """Stops the job and queues it again. Fence its node first, or it may start there again."""

    def run_test_job(self, candidates: Sequence[str], seconds: int) -> TrialResult:
        """Runs a short job on some of `candidates`. It never waits in the queue."""
