"""Explains one job or one array. The result is the JSON of `railyard-job`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ..errors import Refusal
from ..slurm import job_details
from ..slurm.job_details import Queued, Record
from . import blame, efficiency, endings, hangs, output_signs, owner, rank_probe, run_note, waiting, words
from .period import as_iso
from .verdict import CAUSES, Verdict

FORMAT = 1
WAITING = ("PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD")
# How much longer than its watch the probe may take.
PROBE_SECONDS = 2 * rank_probe.NCCL_SECONDS + 6
Explanation = dict[str, Any]


def explain(job: str) -> Explanation:
    if not job_details.JOB_ID.fullmatch(job):
        raise Refusal(f"{job[:40]!r} is not a job's id. Write a number such as 1234, or 1234_7 for a task of an array.")
    runs, queue, gaps = _ask_slurm(job)
    if not (names := sorted({*runs, *queue}, key=words.natural_order)):
        raise Refusal(gaps[0] if gaps else f"Slurm shows you no job {job}. `sacct` lists your jobs of today.")
    tasks = {name: _latest(runs.get(name, []), queue.get(name), is_thorough=False)[0] for name in names}
    # Of an array, the task that went worst is explained in full.
    worst = min(names, key=lambda name: CAUSES.index(tasks[name].cause))
    result = _explain_task(worst, runs.get(worst, []), queue.get(worst))
    result["gaps"] = gaps
    if len(names) > 1:
        tasks[worst] = tasks[worst]._replace(cause=result["cause"], node=result["node"])
        result["tasks"] = [{"job": name, "cause": each.cause, "node": each.node} for name, each in tasks.items()]
    return result


def _ask_slurm(job: str) -> tuple[dict[str, list[Record]], dict[str, Queued], list[str]]:
    """Either of the controller and the accounting is enough for some answer."""
    runs: dict[str, list[Record]] = {}
    queue, gaps = {}, []
    try:
        queue = {each.job: each for each in job_details.queued(job)}
    except Refusal as error:
        gaps.append(str(error))
    try:
        for record in job_details.records(job):
            # The two name an array's waiting tasks differently, and the accounting lags behind.
            if not (queue and record.state == "PENDING"):
                runs.setdefault(record.job, []).append(record)
    except Refusal as error:
        gaps.append(str(error))
    return runs, queue, gaps


def _latest(runs: list[Record], queued: Queued | None, is_thorough: bool) -> tuple[Verdict, Record | None]:
    """The job's present verdict, and the run that it is about."""
    if queued and queued.state in WAITING:
        return waiting.judge(queued, time.time()), None
    last = runs[-1] if runs else None
    is_starting = queued and queued.state in ("RUNNING", "CONFIGURING") and (not last or 0 < last.end <= queued.start)
    if is_starting:
        return Verdict("running", "nobody", "It runs. Slurm's accounting does not have this run yet."), None
    if last is None:
        return Verdict("unknown", "unclear", "Slurm's accounting does not have this job yet.", "Run this again."), None
    if last.state == "PENDING":
        return Verdict("pending", "unclear", "It waits. Slurm's controller does not say why."), None
    if not last.end and queued and queued.state not in ("RUNNING", "SUSPENDED", "STOPPED", "CONFIGURING"):
        return Verdict("unknown", "unclear", "It is ending, and Slurm has not recorded how.", "Run this again."), last
    return _of_run(last, is_thorough), last


def _of_run(record: Record, is_thorough: bool) -> Verdict:
    """Only a thorough look reads the job's output and its processes."""
    note = run_note.read(record.system_comment).get(record.key)
    if record.end:
        path, output = owner.output_tail(record) if is_thorough and record.state == "FAILED" else ("", "")
        verdict = endings.judge(record, note, output_signs.read(output, record.nodes))
        return verdict._replace(advice=f"{verdict.advice} Its output is in {path}.") if path else verdict
    if note and blame.is_gpu_fault(record.state, 0, note):
        return endings.of_gpu_fault(record, note)
    if record.state == "SUSPENDED":
        return Verdict("running", "nobody", "Slurm has suspended it, for an operator or a job of higher priority.")
    if not is_thorough or owner.run(record, ["true"], 10) is None:
        return Verdict("running", "nobody", "It runs. Only its owner can check whether it hangs.")
    return hangs.judge(record.job, record.nodes, lambda seconds: _watch(record, seconds))


def _watch(record: Record, seconds: int) -> hangs.Sighting:
    probe = ["/usr/bin/python3", "-I", "-c", Path(rank_probe.__file__).read_text(), str(seconds)]
    outcome = owner.run(record, job_details.beside_the_job(record, probe), seconds + PROBE_SECONDS)
    return hangs.read(outcome.stdout if outcome else "", seconds)


def _explain_task(name: str, runs: list[Record], queued: Queued | None) -> Explanation:
    verdict, latest = _latest(runs, queued, is_thorough=True)
    described = [
        _described(record, verdict if record is latest else _of_run(record, is_thorough=False))
        for record in runs
        if record is latest or (record.start and record.end)
    ]
    user = runs[-1].user if runs else queued and queued.user
    about = {"format": FORMAT, "job": name, "name": runs[-1].name if runs else None, "user": user}
    return (
        about | verdict._asdict() | {"efficiency": described[-1]["efficiency"] if latest else None, "runs": described}
    )


def _described(record: Record, verdict: Verdict) -> Explanation:
    live = job_details.live_steps(record) if record.state == "RUNNING" else []
    use = efficiency.of(record, run_note.read(record.system_comment).get(record.key), live) if record.start else None
    times = {edge: as_iso(at) if at else None for edge, at in (("start", record.start), ("end", record.end))}
    facts = {"seconds": record.seconds, "nodes": list(record.nodes), "slurm_state": record.state, "efficiency": use}
    return verdict._asdict() | times | facts
