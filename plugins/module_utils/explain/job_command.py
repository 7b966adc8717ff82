"""Says what happened to a job, whose fault it was, and what to do."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Sequence

from ..errors import Refusal, some_of
from . import efficiency, job, words
from .verdict import CAUSES

BLAME = {"job": "the job's", "cluster": "the cluster's, not yours", "unclear": "not clear"}


def lines(result: job.Explanation) -> Iterator[str]:
    if tasks := result.get("tasks"):
        yield "The array's tasks:"
        for cause in CAUSES:
            if names := [task["job"] for task in tasks if task["cause"] == cause]:
                yield f"  {cause}: {some_of(names, 8)}"
    name = f" ({result['name'][:60]})" if result["name"] else ""
    yield f"Job {result['job']}{name} of {result['user']}: {result['cause']}"
    yield result["what"]
    if result["blame"] in BLAME:
        yield f"Whose fault: {BLAME[result['blame']]}."
    if result["advice"]:
        yield f"What to do: {result['advice']}"
    runs = [run for run in result["runs"] if run["start"]]
    for number, run in enumerate(runs, 1):
        start = run["start"][:19].replace("T", " ")
        line = f"Run {number}: {words.duration(run['seconds'])} from {start} on {some_of(run['nodes'], 4)}"
        is_told_above = run is runs[-1] and result["efficiency"]
        yield line if is_told_above else f"{line}: {run['cause']}. {run['what']}"
    if result["efficiency"]:
        yield from efficiency.lines(result["efficiency"])
    yield from (f"This may be incomplete: {gap}" for gap in result["gaps"])


def main(argv: Sequence[str] | None = None) -> int | str:
    epilog = "For a running job of your own, it starts a short step that looks at the job's processes."
    parser = argparse.ArgumentParser(prog="railyard-job", description=__doc__, epilog=epilog, allow_abbrev=False)
    parser.add_argument("job", metavar="JOB", help="a job's id, an array's id, or one of its tasks, such as 1234_7")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(argv)
    try:
        result = job.explain(arguments.job.strip())
    except Refusal as error:
        return str(error)
    except KeyboardInterrupt:
        return 130
    print(json.dumps(result) if arguments.json else "\n".join(map(words.printable, lines(result))))
    return 0
