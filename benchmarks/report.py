"""How the report scales with the accounting records of 1,024 nodes. Run it with `make bench`.

Slurm's answers are made first and replayed from files, so the figures are Railyard's own work, from sacct's
text to the page.
"""

from __future__ import annotations

import importlib
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from unittest.mock import patch

from plugins.module_utils.explain import report_page, report_sources
from plugins.module_utils.slurm import client

SIZES = (100_000, 1_000_000)
NODES = 1024
MAX_RATIO, MAX_BYTES = 12, 10**9


def make_report(ask: Callable[..., str]) -> int:
    with patch.object(client, "ask", ask), patch("secrets.token_hex", return_value="0a1b2c3d"):
        report = report_sources.make_report("2026-03-01T00:00Z", "2026-03-31T00:00Z", 60)
    report_page.render(report)
    json.dumps(report)
    return int(report["runs"])


def record(folder: str, size: int) -> None:
    history, numbers = importlib.import_module("simulated_accounting").History(NODES, size), count()

    def ask(argv: Sequence[str]) -> str:
        answer: str = history.ask(argv)
        Path(folder, str(next(numbers))).write_text(answer)
        return answer

    make_report(ask)


def replay(folder: str, size: int) -> tuple[float, int]:
    """Returns the CPU seconds and the peak of memory."""
    numbers, started = count(), time.process_time()
    if make_report(lambda _: Path(folder, str(next(numbers))).read_text()) != size:
        raise ValueError("The report has not counted every record once.")
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> bool:
    results = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                pool.submit(record, folder, size).result()
                results.append(min(pool.submit(replay, folder, size).result() for _ in range(2)))
    (small, _), (large, memory) = results
    print(f"Report: {SIZES[1]:,} records cost {large / small:.1f} times {SIZES[0]:,} (at most {MAX_RATIO}).")
    print(f"That is {large:.1f} s and {small:.1f} s of CPU time, in {memory / 10**6:.0f} MB (under 1,000).")
    return large / small > MAX_RATIO or memory >= MAX_BYTES


if __name__ == "__main__":
    sys.exit(main())
