"""How well a run used what it held."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from ..slurm.job_details import Record, Step
from . import words
from .run_note import RunNote


class Efficiency(TypedDict):
    """None stands for what was not measured."""

    gpus: int
    gpu_busy_percent: int | None
    idle_gpus: int | None
    gpu_memory_peak_mib: int | None
    gpu_memory_mib: int | None
    cpus: int
    cpu_busy_percent: int | None
    memory_bytes: int
    memory_peak_bytes: int | None


def of(record: Record, note: RunNote | None, live: Sequence[Step] = ()) -> Efficiency:
    sampled = note if note and note.gpus else None
    cpu_seconds = record.cpu_seconds + sum(step.cpu_seconds for step in live)
    # The steps of a run that was cut off, and those that still run, have reported nothing to the accounting.
    knows_cpu = record.cpus and record.seconds and cpu_seconds and (record.end or live)
    return Efficiency(
        gpus=record.gpus,
        gpu_busy_percent=sampled.gpu_busy if sampled else None,
        idle_gpus=sampled.idle_gpus if sampled else None,
        gpu_memory_peak_mib=sampled.gpu_memory_mib if sampled else None,
        gpu_memory_mib=sampled.gpu_memory_total_mib if sampled else None,
        cpus=record.cpus,
        cpu_busy_percent=min(100, round(100 * cpu_seconds / (record.cpus * record.seconds))) if knows_cpu else None,
        memory_bytes=record.memory_bytes,
        memory_peak_bytes=max((step.memory_bytes for step in [*record.steps, *live]), default=0) or None,
    )


def lines(use: Efficiency) -> list[str]:
    found = []
    if use["gpu_busy_percent"] is not None:
        idle = f", {use['idle_gpus']} never busy" if use["idle_gpus"] else ""
        peak, total = (words.size((mib or 0) * 2**20) for mib in (use["gpu_memory_peak_mib"], use["gpu_memory_mib"]))
        found.append(f"GPUs: {use['gpus']}, {use['gpu_busy_percent']}% busy{idle}; memory up to {peak} of {total}")
    elif use["gpus"]:
        found.append(f"GPUs: {use['gpus']}, not sampled")
    busy = "not measured" if use["cpu_busy_percent"] is None else f"{use['cpu_busy_percent']}% busy"
    memory = f"up to {words.size(use['memory_peak_bytes'])}" if use["memory_peak_bytes"] else "an unmeasured part"
    return [*found, f"CPUs: {use['cpus']}, {busy}", f"Memory: {memory} of {words.size(use['memory_bytes'])}"]
