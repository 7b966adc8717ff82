"""What the nodes saw of one run of a job. It is kept in that run's accounting record, so this is a stored format."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

MARK = "railyard/"
FORMAT = 1
# These checks are about a GPU itself.
GPU_CHECKS = ("xid", "gpus", "memory", "nvlink")


class RunNote(NamedTuple):
    # How many nodes have reported, and how many of them passed their health checks after the run had ended.
    nodes: int = 0
    healthy_nodes: int = 0
    # How many GPUs were sampled, and how many of them were never busy.
    gpus: int = 0
    idle_gpus: int = 0
    # The mean of all samples, in percent.
    gpu_busy: int = 0
    # The highest use of any one GPU, and what that GPU has.
    gpu_memory_mib: int = 0
    gpu_memory_total_mib: int = 0
    # The gravest fault of a node during the run. The node is empty if there was none.
    fault_node: str = ""
    fault_check: str = ""
    fault_text: str = ""
    fault_time: int = 0
    # 1 if the fault was on a GPU that the run held.
    fault_hit: int = 0
    # 1 if no work on that GPU can have survived it.
    fault_fatal: int = 0


def as_text(note: RunNote) -> str:
    """Slurm's database does not escape a comment, so this has neither quotes nor backslashes."""
    return f"{MARK}{FORMAT}?{urlencode({key: value for key, value in note._asdict().items() if value})}"


def read(comment: str) -> RunNote | None:
    """None for a comment that is not Railyard's, is damaged, or has a newer format."""
    if not comment.startswith(f"{MARK}{FORMAT}?"):
        return None
    defaults = RunNote._field_defaults
    try:
        pairs = parse_qsl(comment.partition("?")[2])
        return RunNote(**{key: type(defaults[key])(value) for key, value in pairs if key in defaults})
    except ValueError:
        return None


def is_foreign(comment: str) -> bool:
    return bool(comment) and not comment.startswith(MARK)
