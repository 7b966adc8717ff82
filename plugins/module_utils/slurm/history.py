"""Reads a period from Slurm's accounting: the runs of jobs, the outages of nodes and the cluster's size."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ..errors import Refusal
from . import client, commands, hostlist, run_comments
from .client import moment

DAY = 86400
# Slurm builds a whole answer in memory, so a busy cluster is asked a day at a time.
FEW_RECORDS, LONGEST_SLICE = 10_000, 16 * DAY
JOBS_PER_QUERY = 500
FIELDS = (
    *("DBIndex", "JobID", "User", "Account", "Partition", "State", "Start", "End"),
    *("AllocTRES", "NodeList", "FailedNode", "SystemComment", "JobName"),
)


class Run(NamedTuple):
    """One start of a job. A requeued job has several."""

    job: str
    user: str
    account: str
    partition: str
    state: str
    start: int
    # 0 while it runs.
    end: int
    # How long it held its GPUs within the period. A suspended job keeps them.
    seconds: int
    gpus: int
    # As a host list.
    nodes: str
    failed_node: str = ""
    system_comment: str = ""
    name: str = ""
    # The database's own key for this record.
    key: str = ""


class Outage(NamedTuple):
    node: str
    start: int
    # 0 while it lasts.
    end: int
    gpus: int
    state: str
    reason: str


class Size(NamedTuple):
    """What the cluster consisted of for a time."""

    start: int
    end: int
    gpus: int
    nodes: list[str]


@lru_cache(maxsize=4096)
def gpus_in(resources: str) -> int:
    """A site may track GPUs as a whole, by type, or both."""
    counts = dict(re.findall(r"(?:^|,)gres/gpu(:[^=,]*)?=(\d+)(?=,|$)", resources))
    return int(counts[""]) if "" in counts else sum(map(int, counts.values()))


def as_argument(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def runs(start: int, end: int) -> Iterator[Run]:
    """Every run that held resources between these times, once. `end` is not in the future."""
    for row in _started_rows(start, end):
        key, job, user, account, partition, state, began, ended, resources, nodes, failed_node, comment, name = row
        first, last = int(began), moment(ended)
        if not key.isdecimal():
            raise Refusal(f"Slurm printed {row!r:.200}, which does not describe a job.")
        if first < end and not 0 < last < start:
            held = (max(min(last or end, end) - max(first, start), 0), gpus_in(resources), nodes)
            word = state.partition(" ")[0]
            yield Run(job, user, account, partition, word, first, last, *held, failed_node, comment, name, key)


def _started_rows(start: int, end: int) -> Iterator[list[str]]:
    """A record is in the answer for every slice that it touches, and those follow each other."""
    earlier: set[str] = set()
    width = DAY
    while start < end:
        until, present = min(start + width, end), set()
        for row in client.accounting_rows(FIELDS, ["--allusers", "--allocations", *_between(start, until)]):
            if moment(row[FIELDS.index("Start")]):
                present.add(row[0])
                if row[0] not in earlier:
                    yield row
        width = min(2 * width, LONGEST_SLICE) if len(present) < FEW_RECORDS else DAY
        earlier, start = present, until


def with_later_comments(found: Iterable[Run]) -> Iterator[Run]:
    """Gives a requeued run the comments of all its job's records, one to a line, since a later one may be about it."""
    waiting: list[Run] = []
    for run in found:
        if run.state == "REQUEUED" and run.gpus:
            waiting.append(run)
        else:
            yield run
        if len(waiting) == JOBS_PER_QUERY:
            yield from _with_all_comments(waiting)
            waiting = []
    if waiting:
        yield from _with_all_comments(waiting)


def _with_all_comments(requeued: list[Run]) -> Iterator[Run]:
    comments: defaultdict[str, list[str]] = defaultdict(list)
    for entry in run_comments.entries({run.job for run in requeued}):
        comments[entry.job].append(entry.comment)
    return (run._replace(system_comment="\n".join(comments[run.job])) for run in requeued)


def _between(start: int, end: int) -> list[str]:
    return [f"--starttime={as_argument(start)}", f"--endtime={as_argument(end)}"]


def outages(start: int, end: int, nodes: str = "") -> list[Outage]:
    only = [f"Nodes={nodes}"] if nodes else []
    return parse_outages(_events("Node", "NodeName,Start,End,TRES,State,Reason", start, end, only))


def parse_outages(shown: str) -> list[Outage]:
    found: list[Outage] = []
    for line in shown.split("\n"):
        if row := re.fullmatch(r"([\w.-]+)\|(\d+)\|(\w*)\|([^|]*)\|([^|]*)\|(.*)", line, re.DOTALL):
            found.append(Outage(row[1], int(row[2]), moment(row[3]), gpus_in(row[4]), row[5], row[6]))
        elif line and found:  # A reason may have several lines.
            found[-1] = found[-1]._replace(reason=f"{found[-1].reason} {line}")
        elif line:
            raise Refusal(f"Slurm printed {line[:200]!r}, which does not describe a node's outage.")
    return found


def sizes(start: int, end: int) -> list[Size]:
    found = []
    for line in _events("Cluster", "Start,End,TRES,ClusterNodes", start, end, []).splitlines():
        if not (row := re.fullmatch(r"(\d+)\|(\w*)\|([^|]*)\|([^|]*)", line)):
            raise Refusal(f"Slurm printed {line[:200]!r}, which does not describe the cluster.")
        found.append(Size(int(row[1]), moment(row[2]), gpus_in(row[3]), hostlist.expand(row[4])))
    return found


def _events(kind: str, fields: str, start: int, end: int, conditions: list[str]) -> str:
    period = [f"Start={as_argument(start)}", f"End={as_argument(end)}"]
    argv = ["sacctmgr", "--noheader", "--parsable2", "show", "event", f"Event={kind}", *period, *conditions]
    return client.ask([*argv, f"Format={fields}"])


def present_gpus() -> dict[str, int]:
    """Each node's GPUs today."""
    nodes = commands.parse_nodes(client.ask(["scontrol", "--all", "show", "nodes"]))
    return {name: node.gpus for name, node in nodes.items()}


def settings() -> dict[str, str]:
    """What slurm.conf says, with Slurm's defaults."""
    return dict(re.findall(r"^(\w+) += (.*)$", client.ask(["scontrol", "show", "config"]), re.MULTILINE))
