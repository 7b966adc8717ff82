"""What `railyard-job` says of one run."""

from __future__ import annotations

from typing import Literal, NamedTuple

# What a user most needs to hear of comes first.
CAUSES = (
    *("gpu-fault", "node-failure", "out-of-memory", "failed", "hung", "time-limit", "preempted", "cancelled"),
    *("unknown", "running", "pending", "completed"),
)
Blame = Literal["job", "cluster", "nobody", "unclear"]


class Verdict(NamedTuple):
    cause: str
    blame: Blame
    what: str
    advice: str = ""
    node: str | None = None
    rank: int | None = None


def place(node: str | None, rank: int | None) -> str:
    if rank is None:
        return f"a process on {node}" if node else "a process"
    return f"rank {rank} on {node}" if node else f"rank {rank}"
