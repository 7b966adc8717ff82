"""Runs the whole acceptance test and builds its report. This is also the scheduled program railyard-accept."""

from __future__ import annotations

import json
import math
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import metrics
from ..disk import write_atomically
from ..errors import Refusal, some_of
from ..hardware.sysfs import read_text
from ..scheduler.choice import for_slurm
from ..storage import mounts
from . import allocation, cells, outcome_drains, page
from .cells import NOT_RUN, VERDICTS
from .suite import BURN_IN_CHECKS, CHECKS, Suite

FORMAT = 1
REPORTS = Path("/var/lib/railyard-accept")
MARKS = ("node_busbw", "fabric_busbw", "storage_mbps", "storage_iops")
OPTIONS = Path("/etc/railyard/accept.json")
# Version 0.1.0 did not have these options.
LATER_OPTIONS = {
    "drained": False,
    "drain_failed": False,
    "reservation": None,
    "burn_in_seconds": 0,
    "python": "python3",
}


def accept(options: Mapping[str, Any]) -> dict[str, Any]:
    # On the command line, every value is text.
    marks = {key: int(options[key]) for key in MARKS if options[key]}
    options = {**LATER_OPTIONS, **options, **marks, "storage_path": options["storage_path"] or _shared_volume()}
    options |= {key: int(options[key]) for key in ("step_seconds", "minutes", "burn_in_seconds")}
    minutes = options["minutes"] + math.ceil(options["burn_in_seconds"] / 60)
    wanted, cluster = allocation.named_nodes(options["nodes"]), allocation.read_cluster()
    reserved = allocation.kept_by_reservations(cluster, options["reservation"], time.time(), minutes)
    choice = allocation.choose(cluster.nodes, wanted, options["partition"], reserved, options["drained"])
    report: dict[str, Any] = {
        "format": FORMAT,
        "cluster": cluster.name,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "gpus_per_node": choice.gpus,
        "gpu_name": "",
        "left_out": choice.left_out,
        "nodes": {node: {} for node in choice.nodes},
        "nccl_all": cells.not_run("no node is idle"),
        "rounds": {},
        "identities": {},
        "leaves": cluster.leaves,
    }
    if choice.nodes:
        skipped = cells.not_run("accept_skip names it")
        with allocation.allocated(
            choice, options["account"], options["reservation"], minutes, options["step_seconds"]
        ) as job:
            suite = Suite(job, {node: cluster.addresses.get(node, node) for node in choice.nodes}, options)
            for check in BURN_IN_CHECKS if options["burn_in_seconds"] else CHECKS:
                column = dict.fromkeys(choice.nodes, skipped) if check in options["skip"] else suite.run(check)
                for node in choice.nodes:
                    report["nodes"][node][check] = column[node]
            report["nccl_all"] = skipped if "nccl_all" in options["skip"] else suite.nccl_all()
        report |= {"gpu_name": suite.gpu_name, "rounds": suite.rounds, "identities": suite.identities}
    report = conclude(report)
    if options["drain_failed"] or choice.drained:
        report["findings"] += outcome_drains.update(for_slurm(), report["nodes"], options["drain_failed"])
    return report


def conclude(report: dict[str, Any]) -> dict[str, Any]:
    groups: dict[tuple[str, str, str], list[str]] = {}
    for node, row in [*report["nodes"].items(), ("all nodes", {"nccl_all": report["nccl_all"]})]:
        for check, cell in row.items():
            groups.setdefault((cell["verdict"], check, cell["detail"]), []).append(node)
    for node, reason in report["left_out"].items():
        groups.setdefault((NOT_RUN, "every check", reason), []).append(node)
    ordered = sorted(groups, key=lambda key: -VERDICTS.index(key[0]))
    findings = [
        f"{verdict.capitalize()}: {check} on {some_of(groups[verdict, check, detail])}: {detail}"
        for verdict, check, detail in ordered
        if verdict != "pass"
    ]
    failed = [node for node, row in report["nodes"].items() if any(c["verdict"] == "fail" for c in row.values())]
    verdict = ordered[0][0].replace(NOT_RUN, "incomplete")
    return {"verdict": verdict, "failed_nodes": failed, "findings": findings, **report}


def headline(report: Mapping[str, Any]) -> str:
    tested = f"{len(report['nodes'])} of {len(report['nodes']) + len(report['left_out'])} nodes tested"
    failed = f", and {some_of(report['failed_nodes'])} failed" if report["failed_nodes"] else ""
    return f"Acceptance test of {report['time']}: {report['verdict']}. {tested}{failed}."


def latest_headline() -> str:
    latest = REPORTS / "latest.json"
    try:
        return headline(json.loads(latest.read_bytes()))
    except FileNotFoundError:
        return "Acceptance test: none on record."
    except (OSError, ValueError, TypeError, KeyError):
        return f"Acceptance test: {latest} is damaged. Run playbooks/accept.yml."


def keep(report: dict[str, Any]) -> None:
    """Stores the report on this host, for `status` and the alerts."""
    if not report["nodes"] or os.geteuid():
        return
    for name in (report["time"].replace(":", ""), "latest"):
        write_atomically(REPORTS / f"{name}.json", json.dumps(report, indent=1).encode(), 0o644)
        write_atomically(REPORTS / f"{name}.html", page.render(report).encode(), 0o644)
    metrics.publish("accept", [("railyard_accept_failed", {}, report["verdict"] == "fail")])


def _shared_volume() -> str | None:
    required, table = json.loads(read_text(mounts.MOUNTS) or "[]"), mounts.mount_table()
    paths = [each["path"] for each in required if each["path"] in table and not table[each["path"]]["read_only"]]
    return min(paths, key=lambda path: path == "/home", default=None)


def main() -> str | None:
    try:
        report = accept(json.loads(OPTIONS.read_text()))
    except Refusal as error:
        return str(error)
    keep(report)
    print(headline(report), *report["findings"], sep="\n")
    return None


if __name__ == "__main__":
    sys.exit(main())
