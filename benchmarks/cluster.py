"""The benchmarks that need the lab, which this starts with 8 GPU nodes and grows to 64."""

from __future__ import annotations

import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

lab_cluster = importlib.import_module("lab_cluster")
Figure = tuple[str, float, float]
PROLOG = "/usr/local/libexec/railyard/prolog.d/00-health"
# Prints the milliseconds of `srun true`, with and without the health prolog in turn.
SRUN = f"""
for round in $(seq 40); do
    for move in '{PROLOG} /srv/prolog' '/srv/prolog {PROLOG}'; do
        mv $move
        until [ -z "$(squeue -h)" ]; do sleep 0.1; done
        started=$(date +%s%N); srun -Q -w gpu01 true; echo $((($(date +%s%N) - started) / 1000000))
    done
done
"""
# A second slurmctld beside the lab's, with the lab's slurmdbd. The planned nodes have loopback addresses.
TRIAL = """
cd /srv/large; install -d -o slurm state; export SLURM_CONF=$PWD/slurm.conf
sed -i -E '/^(StateSaveLocation|Slurmctld(Host|PidFile|Port)|AccountingStorageHost)=/d' slurm.conf
printf '%s\\n' StateSaveLocation=$PWD/state SlurmctldPidFile=$PWD/state/pid 'SlurmctldHost=ctl(127.0.0.1)' \\
    SlurmctldPort=16817 AccountingStorageHost=127.0.0.1 >>slurm.conf
slurmctld -D >log 2>&1 &
for try in $(seq 30); do scontrol ping >/dev/null && break; sleep 1; done
sinfo -h -N | wc -l
kill $!; wait
"""


def seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def unchanged(cluster: Any, *options: str) -> None:
    if changed := cluster.site(*options).changed_tasks:
        raise SystemExit(f"The run changed something: {changed}")


def convergence(cluster: Any) -> tuple[float, float, float]:
    """The medians of three rounds: the unit, site.yml, and site.yml --tags slurm."""
    tasks = [{"ansible.builtin.file": {"path": "/etc", "state": "directory"}}] * 10
    play = cluster.scratch / "unit.yml"
    play.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "become": True, "tasks": tasks}]))
    runs = (lambda: cluster.play(str(play)), lambda: unchanged(cluster), lambda: unchanged(cluster, "--tags", "slurm"))
    ten, whole, slurm = map(statistics.median, zip(*([*map(seconds, runs)] for _ in range(3)), strict=True))
    print(f"Ten file tasks {ten:.1f} s, site.yml {whole:.1f} s, --tags slurm {slurm:.1f} s", flush=True)
    return ten / 10, whole, slurm


def xid_to_drain(cluster: Any) -> float:
    def inject() -> None:
        lab_cluster.lab("fault", "gpu02", "xid79")
        lab_cluster.eventually(lambda: "DRAIN" in cluster.node("gpu02"))

    taken = seconds(inject)
    lab_cluster.lab("heal", "gpu02")
    lab_cluster.eventually(lambda: "DRAIN" not in cluster.node("gpu02"), 120)
    return taken


def joining(cluster: Any) -> float:
    """How long three nodes from an image take to join a running cluster, against three bare ones."""
    lab_cluster.lab("up", "--nodes", "5")
    bare = seconds(lambda: cluster.site("--limit", "gpu02,gpu03,gpu04"))
    cluster.play("playbooks/image.yml", "--limit", "gpu05")
    cluster.start_from_image_of("gpu05")
    lab_cluster.lab("up", "--nodes", "8")
    prepared = seconds(lambda: cluster.site("--limit", "gpu05,gpu06,gpu07"))
    print(f"Three nodes join in {bare:.0f} s when bare, and {prepared:.0f} s from an image", flush=True)
    return prepared / bare


def figures(cluster: Any) -> Iterator[Figure]:
    cluster.site()
    yield "Joining from an image against bare", joining(cluster), 0.5
    cluster.site()
    cluster.grow(8)
    unit, whole, slurm = convergence(cluster)
    yield "An unchanged site.yml, in units", whole / unit, 18
    yield "--tags slurm, in units", slurm / unit, 8
    yield "Seconds from a fatal Xid to the drain", xid_to_drain(cluster), 10
    times = [int(word) for word in cluster.root("gpu01", SRUN).split()]
    yield "srun with the prolog against without", statistics.median(times[1::2]) / statistics.median(times[::2]), 1.1

    (large := cluster.scratch / "large").mkdir()
    subprocess.run([sys.executable, str(Path(__file__).with_name("planning.py")), str(large)], check=True)
    cluster.upload("ctl", large, "/srv/large")
    yield "Of 4,096 planned nodes, those that real slurmctld lacks", 4096 - int(cluster.root("ctl", TRIAL)), 0

    lab_cluster.lab("up", "--nodes", "64")
    cluster.site()
    yield "The cost of a node among 64 against 8", (seconds(lambda: unchanged(cluster)) / 64) / (whole / 8), 1.25


def main() -> int:
    lab_cluster.lab("down", "--keep-cache")
    lab_cluster.lab("up", "--nodes", "1")
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, value, limit in figures(lab_cluster.Cluster(Path(scratch))):
            print(f"{name}: {value:.2f} (at most {limit})", flush=True)
            missed += value > limit
    return missed


if __name__ == "__main__":
    sys.exit(main())
