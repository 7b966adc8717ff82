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
    # When it got its reason, in seconds since 1970. 0 when that is not known.
    since: float = 0
    # The scheduler itself is rebooting it, or has switched it off to save power.
    resting: bool = False
    # It could take over a job that the repair service moves. A pod's owner finds a node by itself.
    can_be_spare: bool = True

    @property
    def takes_jobs(self) -> bool:
        return self.answers and not (self.fenced or self.down or self.placeholder)


class Job(NamedTuple):
    id: str
    user: str
    # "ending" lasts until every node has cleaned up. A job that was moved is then "waiting" again.
    phase: Literal["waiting", "running", "ending", "failed", "over"]
    nodes: Sequence[str] = ()
    # On all its nodes together.
    gpus: int = 0
    restarts: int = 0
    # False for an interactive job, and for one whose owner has forbidden it.
    may_move: bool = True
    # In seconds since 1970, or 0.
    started: float = 0
    ended: float = 0


class Demand(NamedTuple):
    """One job, or the tasks of an array that wait together."""

    state: str
    account: str
    partition: str
    # Those that it holds, or asks for.
    gpus: int


class Reservation(NamedTuple):
    name: str
    # In seconds since 1970.
    start: float
    end: float
    nodes: Sequence[str]
    is_maintenance: bool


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

    def jobs(self, node: str | None = None) -> list[Job]:
        """The jobs of one node, or else all. Those that ended in the last few minutes are included."""

    def job(self, job: str) -> Job | None:
        """None when the scheduler has forgotten it."""

    def gpus_held(self, job: str, node: str) -> set[int]:
        """The numbers of the GPUs that a running job holds on the node."""

    def reservations(self) -> list[Reservation]:
        """The present and future ones."""

    def busy_nodes(self, among: Collection[str] | None = None) -> set[str]:
        """The nodes that have jobs, of those in `among` or else of all."""

    def job_counts(self) -> Mapping[str, int]:
        """The number of jobs in each state, such as running or pending."""

    def demands(self) -> list[Demand]:
        """Whose the jobs of `job_counts` are, and where."""

    def local_work(self, disturbed: Collection[Resource]) -> list[str]:
        """Describes the work on this host that a change to `disturbed` would harm."""

    def fence(self, names: Sequence[str], reason: str) -> None:
        """Keeps new jobs off the nodes. It replaces an earlier reason, so the caller checks whose that is."""

    def release(self, names: Sequence[str]) -> None:
        """Puts the nodes back in service, even those that are down."""

    def cancel_fence(self, names: Sequence[str]) -> None:
        """Undoes `fence` and nothing else. It also works on a node that does not answer."""

    def give_up(self, name: str, reason: str) -> None:
        """Fences the node and declares it down. Its jobs end at once, and those that may move are queued again."""

    def vacate(self, names: Collection[str]) -> None:
        """Asks some of the work that never ends by itself to leave these fenced nodes. Call it until they are idle."""

    def set_note(self, name: str, note: str) -> None:
        """Replaces the node's note."""

    def move_job(self, job: str) -> None:
        """Stops the job and queues it again. Fence its node first, or it may start there again."""

    def put_first(self, job: str) -> None:
        """Lets a job that was moved start at once, ahead of all others."""

    def tell_owner(self, job: str, text: str) -> None:
        """Puts the text into the job's comment and, if the job is running, into its output."""

    def run_test_job(self, candidates: Sequence[str], seconds: int) -> TrialResult:
        """Runs a short job on some of `candidates`. It never waits in the queue."""
