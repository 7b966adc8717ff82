"""The command `railyard report`, which needs only Slurm's commands on this machine: no inventory and no root."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from railyard.errors import RailyardError
from railyard.module_utils.errors import Refusal
from railyard.module_utils.explain import period, report, report_page, report_sources


def add_arguments(parser: argparse.ArgumentParser) -> None:
    period.add_arguments(parser)
    parser.add_argument(
        "--checkpoint-minutes",
        type=int,
        default=report_sources.CHECKPOINT_MINUTES,
        metavar="N",
        help="how often jobs are assumed to save their work (default: %(default)s)",
    )
    parser.add_argument("--dir", type=Path, default=Path("reports"), help="where to save it (default: %(default)s)")


def main(arguments: argparse.Namespace) -> int:
    try:
        made = report_sources.make_report(arguments.start, arguments.end, arguments.checkpoint_minutes)
    except Refusal as error:
        raise RailyardError(str(error)) from None
    arguments.dir.mkdir(parents=True, exist_ok=True)
    page = arguments.dir / f"report-{report.stamp(made)}.html"
    page.write_text(report_page.render(made), encoding="utf-8")
    page.with_suffix(".json").write_text(json.dumps(made) + "\n")
    print(report.headline(made), *made["caveats"], f"Report: {page}", sep="\n")
    return 0
