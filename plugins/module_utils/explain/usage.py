"""GPU hours by account, user or partition, from Slurm's accounting."""

from __future__ import annotations

import argparse
import csv
import io
import json
import math
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from ..errors import Refusal
from ..slurm import history
from . import period, words

FORMAT = 1
GROUPINGS = ("account", "user", "partition")
Row = dict[str, Any]


def add_up(runs: Iterable[history.Run], by: Sequence[str], price: float | None = None) -> list[Row]:
    """One row for each group that held a GPU, the largest first."""
    seconds: Counter[tuple[str, ...]] = Counter()
    counts: Counter[tuple[str, ...]] = Counter()
    getters = [attrgetter(name) for name in by]
    for run in runs:
        if run.gpus and run.seconds:
            group = tuple(getter(run) for getter in getters)
            seconds[group] += run.gpus * run.seconds
            counts[group] += 1
    rows = []
    for group, used in sorted(seconds.items(), key=lambda item: (-item[1], item[0])):
        row: Row = dict(zip(by, group, strict=True))
        row |= {"runs": counts[group], "gpu_seconds": used, "gpu_hours": round(used / 3600, 2)}
        rows.append(row if price is None else row | {"cost": round(used / 3600 * price, 2)})
    return rows


def as_csv(rows: Sequence[Row], columns: Sequence[str]) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(columns)
    writer.writerows([_spreadsheet_text(row[key]) if key in GROUPINGS else row[key] for key in columns] for row in rows)
    return output.getvalue()


def _spreadsheet_text(name: str) -> str:
    """A spreadsheet would run =cmd as a formula, and turn 0042 into a number. An apostrophe keeps either as text."""
    return name if name[:1].isalpha() or not name else f"'{name}"


def as_table(rows: Sequence[Row], by: Sequence[str], price: float | None) -> str:
    total = sum(row["gpu_seconds"] for row in rows)

    def figures(runs: int, seconds: int) -> list[str]:
        cost = [] if price is None else [f"{seconds / 3600 * price:,.2f}"]
        return [f"{runs:,}", f"{seconds / 3600:,.2f}", f"{seconds / total:.1%}", *cost]

    heading = [*map(str.capitalize, by), "Runs", "GPU hours", "Share", *([] if price is None else ["Cost"])]
    lines = [heading]
    lines += [[*(words.printable(row[key]) for key in by), *figures(row["runs"], row["gpu_seconds"])] for row in rows]
    lines.append(["Total", *[""] * (len(by) - 1), *figures(sum(row["runs"] for row in rows), total)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligned = [str.ljust] * len(by) + [str.rjust] * (len(heading) - len(by))
    return "\n".join(
        "  ".join(align(text, width) for text, width, align in zip(line, widths, aligned, strict=True))
        for line in lines
    )


def _groupings(text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
    if not set(names) <= set(GROUPINGS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(GROUPINGS)}, with commas between them")
    return names


def _price(text: str) -> float:
    try:
        if 0 <= (price := float(text)) < math.inf:
            return price
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("write a number such as 2.50, without a currency")


def main(argv: Sequence[str] | None = None) -> int | str:
    parser = argparse.ArgumentParser(prog="railyard-usage", description=__doc__, allow_abbrev=False)
    period.add_arguments(parser)
    parser.add_argument(
        "--by", type=_groupings, default=["account"], help="account (the default), user, partition, or several: a,b"
    )
    parser.add_argument("--price", type=_price, help="of one GPU hour")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--csv", action="store_true", help="print CSV")
    form.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(argv)
    by, price = arguments.by, arguments.price
    try:
        span = period.parse(arguments.start, arguments.end, time.time())
        rows = add_up(history.runs(*span), by, price)
    except Refusal as error:
        return str(error)
    if arguments.json:
        edges = {"start": period.as_iso(span.start), "end": period.as_iso(span.end)}
        print(json.dumps({"format": FORMAT, **edges, "price": price, "rows": rows}))
    elif arguments.csv:
        sys.stdout.write(as_csv(rows, [*by, "runs", "gpu_seconds", "gpu_hours", *([] if price is None else ["cost"])]))
    else:
        print(f"From {words.clock(span.start)} to {words.clock(span.end)}")
        print(as_table(rows, by, price) if rows else "No job that Slurm shows you held a GPU.")
    return 0
