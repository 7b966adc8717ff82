"""One fault and one risky change at a time, drawn by a seed, with jobs running throughout.

The test mends nothing by itself: it does what each refusal says, until a run succeeds.
"""

import base64
import os
import random
import re
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import pytest
from breakage import (
    DAMAGE,
    STORE,
    follow_commands,
    full_disk,
    jobs_throughout,
    other_cgroup_plugin,
    refusals,
    swapped_inventory,
)

SEED = int(os.environ.get("RAILYARD_SEED", "1"))
MOST_RUNS = 5
DAEMONS = [
    *(("stopped", "ctl", unit) for unit in ("slurmctld", "slurmdbd", "mariadb", "munge")),
    *(("hung", "ctl", unit) for unit in ("slurmctld", "slurmdbd", "mariadb")),
    *((how, "gpu01", unit) for how in ("stopped", "hung") for unit in ("slurmd", "munge")),
]
FILES = [
    *(("ctl", f"{STORE}/{name}") for name in ("cluster.json", "secrets/munge.key", "nodes/gpu02.json")),
    *(("ctl", f"{directory}/slurm/slurm.conf") for directory in (STORE, "/etc")),
    *(("gpu01", path) for path in ("/etc/munge/munge.key", "/etc/railyard/cluster-id")),
]
DISKS = [("full", "ctl", STORE), ("full", "ctl", "/etc/slurm"), ("full", "gpu01", "/etc/railyard")]


class Change(NamedTuple):
    # Both take the cluster and a number that no other pair has.
    variables: Callable
    # Whether a run that succeeded has told the truth. None for a change that must never be applied under jobs.
    was_honest: Callable | None = None


def shown(cluster):
    return " ".join(cluster.root("ctl", "scontrol show config; scontrol show partitions; scontrol show nodes").split())


CHANGES = {
    "rename-partition": Change(lambda cluster, n: {"slurm_partitions": [{"name": "train"}]}),
    "move-spool": Change(lambda cluster, n: {"slurm_conf": {"SlurmdSpoolDir": "/var/spool/elsewhere"}}),
    "wrong-cgroups": Change(lambda cluster, n: {"slurm_cgroup_conf": {"CgroupPlugin": other_cgroup_plugin(cluster)}}),
    "slurmdbd-typo": Change(lambda cluster, n: {"slurm_dbd_conf": {"PurgeJobsAfter": "12months"}}),
    "swap-addresses": Change(lambda cluster, n: {"inventory": swapped_inventory(cluster)}),
    "other-key": Change(lambda cluster, n: {"munge_key": base64.b64encode(b"k" * 64).decode()}),
    "prolog-typo": Change(lambda cluster, n: {"scripts_prolog": [{"name": "a", "content": "#!/bin/sh\nehco hello"}]}),
    "reserve-cores": Change(
        lambda cluster, n: {"slurm_reserved_cores": 2},
        lambda cluster, n, run: "Pending: the new resources" in run.summary and "CoreSpec" not in shown(cluster),
    ),
    "larger-arrays": Change(
        lambda cluster, n: {"slurm_conf": {"MaxArraySize": 2000 + n}},
        lambda cluster, n, run: f"MaxArraySize = {2000 + n}" in shown(cluster),
    ),
    "add-partition": Change(
        lambda cluster, n: {"slurm_partitions": [{"name": "gpu"}, {"name": f"extra{n}"}]},
        lambda cluster, n, run: f"PartitionName=extra{n}" in shown(cluster),
    ),
}
# A run must include these hosts for the change to mean anything.
NEEDS = {"slurmdbd-typo": ["ctl"], **dict.fromkeys(("swap-addresses", "prolog-typo", "reserve-cores"), ("gpu01",))}


def draw():
    """Every daemon and disk, and each file damaged in two of the three ways. Every change comes at least twice."""
    chance = random.Random(SEED)
    faults = [*DAEMONS, *DISKS, *((how, *file) for file in FILES for how in chance.sample(sorted(DAMAGE), 2))]
    chance.shuffle(faults)
    changes = (sorted(CHANGES) * 3)[: len(faults)]
    chance.shuffle(changes)
    limits = [chance.choice([*NEEDS.get(change, ("ctl", "gpu01")), "all"]) for change in changes]
    return list(zip(range(len(faults)), faults, changes, limits, strict=True))


@contextmanager
def hung(cluster, host, unit):
    cluster.root(host, f"systemctl kill --kill-whom=main --signal=STOP {unit}")
    try:
        yield
    finally:
        cluster.host(host).run(f"systemctl kill --kill-whom=main --signal=CONT {unit}")


def inject(cluster, how, host, what):
    if how == "full":
        return full_disk(cluster, host, what)
    if how == "hung":
        return hung(cluster, host, what)
    cluster.root(host, f"systemctl stop {what}" if how == "stopped" else DAMAGE[how].format(what))
    return nullcontext()


@pytest.fixture(scope="module")
def jobs_are_intact(cluster):
    with jobs_throughout(cluster) as are_intact:
        yield are_intact
    cluster.site("--tags", "slurm")


@pytest.mark.parametrize(
    ("number", "fault", "change", "limit"), draw(), ids=lambda v: "-".join(v) if isinstance(v, tuple) else v
)
def test_a_risky_change_on_a_broken_cluster(cluster, jobs_are_intact, number, fault, change, limit):
    key = cluster.root("gpu02", "sha256sum /etc/munge/munge.key")
    variables, (_, faulty_host, what), endings = CHANGES[change].variables(cluster, number), fault, []
    with inject(cluster, *fault):
        for _ in range(MOST_RUNS):
            run = cluster.site("--tags", "slurm", "--limit", limit, ok=None, **variables)
            said = " ".join(message for _, message in refusals(run))
            endings.append(said[-300:] or "applied")
            assert "Traceback" not in run.raw
            if run.status == 0 and variables:
                assert CHANGES[change].was_honest, f"{change} was accepted"
                assert CHANGES[change].was_honest(cluster, number, run), run.summary
            if run.status == 0 and limit == "all":
                break
            if run.status == 0 or re.search(r"Run site.yml with \S+ included", said):
                limit = "all"
            elif "Free some space" in said:
                cluster.root(faulty_host, f"rm {what}/.filler")
            elif not follow_commands(cluster, run):
                assert variables, f"no way out: {said}"
                assert re.search(r"undo that change|Correct |remove the variable", said), said
                variables, limit = {}, "all"
        else:
            pytest.fail(f"the advice leads in a circle: {endings}")
        print(f"{fault} and {change}:", *endings, sep="\n  ")
        assert "2 of 2 nodes and 16 GPUs take jobs" in run.summary
        jobs_are_intact()
        assert_sound(cluster, key)


def assert_sound(cluster, key):
    assert {cluster.root(host, "sha256sum /etc/munge/munge.key") for host in ("ctl", "login", "gpu01")} == {key}
    # Slurm takes two minutes to clean up a test job that met a broken node.
    assert cluster.user("srun --immediate=180 -N2 --gpus-per-node=1 true").rc == 0
    served = {cluster.root(host, "sha256sum < /run/slurm/conf/slurm.conf") for host in ("login", "gpu01")}
    assert served == {cluster.root("ctl", "sha256sum < /etc/slurm/slurm.conf")}
    cluster.root(
        "ctl",
        f"cd {STORE}; cmp secrets/munge.key /etc/munge/munge.key; cmp slurm/slurm.conf /etc/slurm/slurm.conf; "
        "for record in cluster.json nodes/gpu02.json; do python3 -m json.tool $record >/dev/null; done; "
        "timeout 20 sacct -Xn >/dev/null",
    )
    assert cluster.root("gpu01", "cat /etc/railyard/cluster-id") == cluster.root("ctl", "cat /etc/railyard/cluster-id")
