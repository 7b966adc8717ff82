"""Why a job waits, in plain words. A new reason of Slurm's is a new row."""

from __future__ import annotations

import re

from ..slurm.job_details import Queued
from . import words
from .verdict import Blame, Verdict

WAIT = "It starts by itself."
ASK = "Ask the cluster's operator."
LIMITS = "`sacctmgr show qos` and `sacctmgr show assoc where user={user}` list the limits."
# A pattern for the reason, whose doing it is, its meaning, and the advice.
REASONS: tuple[tuple[str, Blame, str, str], ...] = (
    ("Resources", "nobody", "it is next, and what it asks for is in use", WAIT),
    ("Priority", "nobody", "jobs of higher priority are ahead of it", "A shorter --time may let it fill a gap."),
    ("None$|$", "nobody", "Slurm has not looked at it yet", WAIT),
    (
        "DependencyNever",
        "job",
        "it depends on {dependency}, which can no longer happen",
        "Cancel it, and submit it anew.",
    ),
    ("Dependency", "nobody", "it depends on {dependency}", WAIT),
    ("BeginTime", "nobody", "its time to begin has not come. After a requeue that is two minutes later", WAIT),
    ("JobHeldUser|job requeued in held", "job", "it is held", "Run `scontrol release {job}`."),
    ("JobHeldAdmin|JobHoldMaxRequeue", "cluster", "an operator or Slurm itself holds it", ASK),
    ("(launch|user env retrieval) failed", "cluster", "it could not be launched", "Run `scontrol release {job}`."),
    ("JobArrayTaskLimit", "nobody", "as many of the array's tasks run as its limit allows", WAIT),
    (".*[Mm]aintenance", "cluster", "it could not end before a maintenance window", "A shorter --time may still fit."),
    ("ReqNodeNotAvail|NodeDown|Nodes required", "cluster", "nodes that it needs are down, drained or reserved", ASK),
    ("Reservation", "nobody", "its reservation has not begun, or is in use", WAIT),
    ("Partition(Down|Inactive)", "cluster", "its partition is closed", ASK),
    ("PartitionTimeLimit|.*MaxWall", "job", "its --time is longer than is allowed", "Submit it with a shorter one."),
    ("Partition|BadConstraints|MaxMemPer", "job", "no nodes of its partition fit it", "Compare it with `sinfo -Nl`."),
    ("Invalid|.*NotAllowed", "job", "it may not use that account, QOS or partition", LIMITS),
    (".*(Minutes|GrpWall)", "nobody", "its account or QOS has too little of its budget left", f"{LIMITS} {ASK}"),
    (".*(Max.*Per(Job|Node)|QOSMin)", "job", "it asks for more or less than one job may", LIMITS),
    ("QOS|Assoc|Max", "nobody", "other jobs of its user, account or QOS use up a limit", f"{WAIT} {LIMITS}"),
    ("Licenses", "nobody", "the licences that it needs are in use", WAIT),
    ("Cleaning|Prolog", "nobody", "its nodes are being cleaned up or prepared", WAIT),
)
UNLISTED: tuple[Blame, str, str] = ("unclear", "of a reason that Railyard does not know", "See `man squeue`.")


def judge(queued: Queued, now: float) -> Verdict:
    rows = ((blame, why, advice) for pattern, blame, why, advice in REASONS if re.match(pattern, queued.reason))
    blame, why, advice = next(rows, UNLISTED)
    values = queued._asdict() | {"job": queued.job.partition("_[")[0]}
    what = f"It waits because {why.format(**values)} (Slurm says: {queued.reason})."
    if queued.start > now:
        what += f" Slurm expects it to start by {words.clock(queued.start)}."
    return Verdict("pending", blame, what, advice.format(**values))
