"""Why a run ended. Only Slurm's records and the nodes' own health checks can put the blame on the cluster."""

from __future__ import annotations

import pwd
import signal

from ..slurm import hostlist
from ..slurm.job_details import Record
from . import blame, words
from .output_signs import Signs
from .run_note import RunNote
from .verdict import Verdict, place

AGAIN = "Submit it again, from its last checkpoint."


def of_gpu_fault(record: Record, note: RunNote) -> Verdict:
    what = f"One of its GPUs on {note.fault_node} failed at {words.clock(note.fault_time)}: {note.fault_text}."
    advice = (
        AGAIN if record.end else f"It cannot go on with that GPU. Run `scontrol requeue {record.job}`, or cancel it."
    )
    return Verdict("gpu-fault", "cluster", what, advice, note.fault_node)


def judge(record: Record, note: RunNote | None, signs: Signs) -> Verdict:
    if note and blame.is_gpu_fault(record.state, record.end, note):
        return of_gpu_fault(record, note)
    if blame.is_node_failure(record.state, record.failed_node):
        return _node_failure(record, note)
    if record.state == "COMPLETED":
        return _completed(record)
    if record.state == "OUT_OF_MEMORY" or (record.state == "FAILED" and _starved_steps(record)):
        return _out_of_memory(record)
    if record.state == "FAILED":
        return _failed(record, note, signs)
    if record.state == "TIMEOUT":
        what = f"It reached its time limit of {words.duration(record.limit_minutes * 60 or record.seconds)}."
        return Verdict("time-limit", "job", what, "Ask for more with --time, or save checkpoints and go on from one.")
    if record.state == "DEADLINE":
        return Verdict("time-limit", "job", "It could not end by its --deadline.", "Give a later one, or none.")
    if record.state == "PREEMPTED":
        what = "Slurm gave its resources to a job of higher priority."
        return Verdict("preempted", "nobody", what, f"{AGAIN} With --requeue, Slurm can do that by itself.")
    if record.state == "CANCELLED":
        when = "" if record.start else " before it started"
        return Verdict("cancelled", "nobody", f"It was cancelled by {_canceller(record)}{when}.")
    if record.state == "REQUEUED":
        what = "It was requeued by its own script, its owner or an operator. Slurm does not record which."
        return Verdict("unknown", "unclear", what + _node_trouble(note))
    return Verdict("unknown", "unclear", f"Slurm gives it the state {record.state}, which says nothing of a cause.")


def _only_node(record: Record) -> str | None:
    return record.nodes[0] if len(record.nodes) == 1 else None


def _node_failure(record: Record, note: RunNote | None) -> Verdict:
    node = record.failed_node or _only_node(record)
    trouble = "could not start it" if record.state == "BOOT_FAIL" else "stopped answering, or was taken down"
    what = f"{f'The node {node}' if node else 'One of its nodes'} {trouble}.{_node_trouble(note)}"
    return Verdict("node-failure", "cluster", what, AGAIN, node)


def _completed(record: Record) -> Verdict:
    if failed := [step.name for step in record.steps if step.state in ("FAILED", "OUT_OF_MEMORY")]:
        what = f"Its script ended with status 0, although step {failed[0]} failed."
        return Verdict("completed", "nobody", what, "Check its results. With `set -e`, a failed step ends the script.")
    return Verdict("completed", "nobody", "It ended with status 0.")


def _starved_steps(record: Record) -> list[int]:
    return [index for index, step in enumerate(record.steps) if step.state == "OUT_OF_MEMORY"]


def _out_of_memory(record: Record) -> Verdict:
    node = _only_node(record)
    for index in _starved_steps(record)[:1]:
        nodes = hostlist.expand(record.steps[index].nodes)
        node = nodes[0] if len(nodes) == 1 else record.steps[index].largest_node or None
    asked = words.size(record.memory_bytes / max(len(record.nodes), 1))
    what = f"It used more memory{f' on {node}' if node else ''} than it had asked for ({asked} a node), and was killed."
    return Verdict("out-of-memory", "job", what, "Ask for more with --mem, or use fewer data loader workers.", node)


def _failed(record: Record, note: RunNote | None, signs: Signs) -> Verdict:
    node = signs.node or _only_node(record)
    if signs.is_gpu_memory:
        what = f"The GPU memory ran out for {place(node, signs.rank)}: {signs.line}"
        advice = "Use a smaller batch, or spread the model over more GPUs."
        return Verdict("out-of-memory", "job", what, advice, node, signs.rank)
    what = f"It {_exit_in_words(record)}."
    if signs.rank is not None:
        what += f" The first to fail was {place(node, signs.rank)}."
    if signs.line:
        what += f" Its output says: {signs.line.rstrip('.')}."
    if note and note.fault_node:
        advice = "If its output shows no error of its own, submit it again."
        return Verdict("failed", "unclear", what + _node_trouble(note), advice, node, signs.rank)
    if note and note.healthy_nodes >= len(record.nodes):
        what += " Its nodes passed their health checks during and after the run."
    else:
        what += " No fault of its nodes is on record, but not all of them have reported on this run."
    if signs.is_echo:
        advice = (
            "That error means that another rank had stopped. If this happens again, run railyard-job while it hangs."
        )
        return Verdict("failed", "unclear", what, advice, node, signs.rank)
    return Verdict("failed", "job", what, "Look for the error in its output.", node, signs.rank)


def _exit_in_words(record: Record) -> str:
    if not record.signal:
        return f"ended with status {record.exit_status}"
    # Slurm uses 53 for a job that it could not launch.
    if record.signal == 53:
        return "could not be launched, which mostly means that the folder of its output file does not exist"
    name = signal.strsignal(record.signal) if record.signal < signal.NSIG else None
    return f"was killed by signal {record.signal}" + (f" ({name})" if name else "")


def _node_trouble(note: RunNote | None) -> str:
    if not (note and note.fault_node):
        return ""
    return f" At about that time {note.fault_node} had a fault, which may be unrelated: {note.fault_text}."


def _canceller(record: Record) -> str:
    if record.cancelled_by is None:
        return "Slurm"
    if record.cancelled_by == record.uid:
        return "its owner"
    try:
        return pwd.getpwuid(record.cancelled_by).pw_name
    except (KeyError, OverflowError):
        return f"the user with id {record.cancelled_by}"
