"""Throughput and IOPS of shared storage, with fio."""

from __future__ import annotations

import statistics
from collections.abc import Mapping

from ..health.saved_output import json_documents
from ..programs import Outcome
from .cells import Cell, not_run

SCRIPT = """
directory=$(mktemp -d "$1/.railyard-accept.XXXXXX") || exit
trap 'rm -rf "$directory"' EXIT
trap exit TERM INT
cd "$directory" && fio --output-format=json --filename=data --size="$2M" --runtime="$3" --time_based --direct=1 \\
    --ioengine=libaio --iodepth=16 --name=write --rw=write --bs=1M --name=read --stonewall --rw=read --bs=1M \\
    --name=random --stonewall --rw=randread --bs=4k
"""
# Storage is shared and noisy, so only a node far behind its peers is named.
PEERS_SHARE = 0.5


def read_fio(text: str) -> tuple[float, float, float] | None:
    """MB/s written, MB/s read, and random reads a second."""
    try:
        (document,) = json_documents(text)[0]
        write, read, random = document["jobs"]
        if write["error"] or read["error"] or random["error"]:
            return None
        return write["write"]["bw_bytes"] / 1e6, read["read"]["bw_bytes"] / 1e6, float(random["read"]["iops"])
    except (ValueError, LookupError, TypeError):
        return None


def judge(outcomes: Mapping[str, Outcome], mbps: int | None, iops: int | None) -> dict[str, Cell]:
    runs = {node: run for node, outcome in outcomes.items() if (run := read_fio(outcome.stdout))}
    cells = {node: not_run(f"fio gave no result: {outcomes[node].complaint[-300:]}") for node in outcomes.keys() - runs}
    usual = [statistics.median(column) for column in zip(*runs.values(), strict=True)]
    for node, run in runs.items():
        verdict, detail = "pass", "write {:.0f} MB/s, read {:.0f} MB/s, {:.0f} IOPS".format(*run)
        if any(value < (mark or 0) for value, mark in zip(run, (mbps, mbps, iops), strict=True)):
            verdict, detail = "fail", f"{detail}; the marks are {mbps or 0} MB/s and {iops or 0} IOPS"
        elif any(value < PEERS_SHARE * median for value, median in zip(run, usual, strict=True)):
            verdict, detail = "warn", f"{detail}, less than half of its peers'"
        elif len(runs) < 2 and not (mbps or iops):
            verdict, detail = "warn", f"{detail}, with no figure or peer to hold it to"
        cells[node] = Cell(verdict=verdict, detail=detail, value=run[1], unit="MB/s", mark=mbps)
    return cells
