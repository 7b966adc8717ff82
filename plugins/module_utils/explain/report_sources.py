"""Gathers what the report needs. Slurm's accounting is enough, and Railyard's own records improve it."""

from __future__ import annotations

import time

from ..errors import Refusal
from ..slurm import history
from . import node_files, period, report

CHECKPOINT_MINUTES = 60
LONGEST_CHECKPOINT_MINUTES = 100_000
HIDDEN_JOBS = (
    "Slurm hides other people's jobs here (PrivateData). Unless an operator ran this, their time counts as idle."
)
HIDDEN_EVENTS = (
    "Slurm did not show the nodes' outages, so their time counts as idle, and the capacity is an estimate from"
    " today's nodes. An operator sees more."
)


def make_report(start: str | None, end: str | None, checkpoint_minutes: int) -> report.Report:
    if not 1 <= checkpoint_minutes <= LONGEST_CHECKPOINT_MINUTES:
        raise Refusal(f"The time between checkpoints is out of range. Give 1 to {LONGEST_CHECKPOINT_MINUTES} minutes.")
    span = period.parse(start, end, time.time())
    settings, gpus = history.settings(), history.present_gpus()
    private = settings.get("PrivateData", "")
    caveats = [HIDDEN_JOBS] if "jobs" in private else []
    try:
        sizes, outages = history.sizes(*span), history.outages(*span)
    except Refusal as error:
        if "denied" not in str(error):
            raise
        sizes, outages = [history.Size(span.start, 0, sum(gpus.values()), list(gpus))], []
        caveats.append(HIDDEN_EVENTS)
    # A young cluster's report begins when it got its GPUs.
    founded = min((size.start for size in sizes if size.gpus and size.start < span.end), default=span.start)
    span = span._replace(start=max(span.start, founded))
    runs, cluster = history.with_later_comments(history.runs(*span)), settings.get("ClusterName", "")
    sources = report.Sources(cluster, runs, outages, sizes, gpus, node_files.known_faults(), caveats)
    return report.build(span, sources, checkpoint_minutes)
