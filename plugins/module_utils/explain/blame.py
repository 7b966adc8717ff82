"""Decides whether the cluster ended a run. `railyard-job` and the report share this one rule."""

from __future__ import annotations

from .run_note import RunNote

# A job that waits for a broken GPU in a collective gives up after ten minutes, or thirty with older defaults.
TIMEOUT_SECONDS = 1860
NODE_FAILURES = ("NODE_FAIL", "BOOT_FAIL")
# No fault of a GPU explains these.
OWN_ENDINGS = ("COMPLETED", "OUT_OF_MEMORY", "PREEMPTED")


def is_gpu_fault(state: str, end: float, note: RunNote | None) -> bool:
    """`end` is 0 for a run that goes on."""
    if not (note and note.fault_hit) or state in OWN_ENDINGS:
        return False
    if note.fault_fatal:
        return True
    # A job can work on for days after a lesser fault, and then be cancelled or fail by itself.
    return state in ("FAILED", "REQUEUED", *NODE_FAILURES) and end - note.fault_time <= TIMEOUT_SECONDS


def is_node_failure(state: str, failed_node: str) -> bool:
    """Slurm also names a failed node for a job that was allowed to outlive it, and then succeeded."""
    return state in NODE_FAILURES or (state == "REQUEUED" and bool(failed_node))
