"""What the nodes saw of one run of a job. It is kept in the job's accounting records, so this is a stored format."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

MARK = "railyard/"
FORMAT = 1
MOST_NOTES = 20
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


def as_text(notes: Mapping[str, RunNote]) -> str:
    """`notes` are by the key of each run's record.

    A comment can only be given to a job's latest run, so it may also hold the notes that came late for earlier ones.
    Slurm's database does not escape a comment, so this has neither quotes nor backslashes.
    """
    parts = (
        urlencode({"run": key} | {name: value for name, value in note._asdict().items() if value})
        for key, note in list(notes.items())[-MOST_NOTES:]
    )
    return f"{MARK}{FORMAT}?{';'.join(parts)}"


def read(comments: str) -> dict[str, RunNote]:
    """Takes comments one to a line, of which the later count. What is foreign, damaged or newer is passed over."""
    notes, defaults = {}, RunNote._field_defaults
    for comment in comments.splitlines():
        for part in comment.partition("?")[2].split(";") if comment.startswith(f"{MARK}{FORMAT}?") else ():
            with suppress(ValueError, KeyError):
                pairs = dict(parse_qsl(part))
                values = {name: type(defaults[name])(value) for name, value in pairs.items() if name in defaults}
                notes[pairs["run"]] = RunNote(**values)
    return notes


def is_foreign(comment: str) -> bool:
    return bool(comment) and not comment.startswith(MARK)
