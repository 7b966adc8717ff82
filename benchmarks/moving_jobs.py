"""How soon the example job runs elsewhere after a fault, in a lab of three GPU nodes with no timeout shortened."""

from __future__ import annotations

import importlib
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lab_cluster, example_job = map(importlib.import_module, ("lab_cluster", "example_job"))
NODES = ("gpu01", "gpu02", "gpu03")


def seconds_to_move(cluster: Any, weights: str, verb: str, *fault: str) -> tuple[str, float]:
    """Returns the broken node, and the time until the job's script has started again."""
    lab_cluster.eventually(lambda: cluster.root("ctl", "sinfo -h -o %T") == "idle", 300)
    training = example_job.Training(cluster)
    victim, started = training.under_way()[1], time.monotonic()
    lab_cluster.lab(verb, victim, *fault)
    training.wait_for("Attempt 2 on", 600)
    taken = time.monotonic() - started
    if training.weights() != weights or len(training.starts()) != 2:
        raise SystemExit(f"The job did not go on from a checkpoint to the same weights:\n{training.output()}")
    return victim, taken


def figures(cluster: Any) -> Iterator[tuple[str, float, float]]:
    # No BMC, so a dead node is told from its silence alone, which takes longest.
    cluster.site(repair_enabled=True, nccl_install=False)
    example_job.install(cluster, NODES)
    weights = example_job.Training(cluster).weights()
    _, taken = seconds_to_move(cluster, weights, "fault", "xid79", "--until", "reboot")
    yield "Seconds from Xid 79 to the job running elsewhere", taken, 60
    victim, taken = seconds_to_move(cluster, weights, "stop")
    lab_cluster.lab("start", victim)
    yield "Seconds from a power cut to the job running elsewhere", taken, 120


def main() -> int:
    lab_cluster.lab("down", "--keep-cache")
    lab_cluster.lab("up", "--nodes", str(len(NODES)))
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, value, limit in figures(lab_cluster.Cluster(Path(scratch))):
            print(f"{name}: {value:.0f} (at most {limit})", flush=True)
            missed += value > limit
    return missed


if __name__ == "__main__":
    sys.exit(main())
