"""Ways in which a cluster is already broken when somebody runs a playbook, and jobs that must outlive them."""

import re
import shlex
from contextlib import contextmanager

from lab_cluster import eventually

STORE = "/var/lib/railyard"
DAMAGE = {"empty": ": > {0}", "cut": "truncate -s $(($(stat -c %s {0}) / 2)) {0}", "missing": "rm {0}"}


@contextmanager
def jobs_throughout(cluster):
    """Yields a check that a job on each node, one across both and a queued one are all as they were."""
    processes = "grep -slx sleep /proc/[0-9]*/comm"
    with (
        cluster.running_job("-w gpu01 --gpus=1", "sleep 9000") as first,
        cluster.running_job("-w gpu02 --gpus=1", "sleep 9000") as second,
        cluster.running_job("-N2 --gpus-per-node=1", "srun sleep 9000") as wide,
    ):
        queued = cluster.user("sbatch --parsable --hold -o /dev/null --wrap true").stdout.strip()

        def pids():
            return [set(cluster.root(node, f"{processes} || true").split()) for node in ("gpu01", "gpu02")]

        def are_intact():
            assert [cluster.job_state(job) for job in (first, second, wide, queued)] == ["RUNNING"] * 3 + ["PENDING"]
            assert all(old <= new for old, new in zip(before, pids(), strict=True))

        # Each node also has a `sleep` in each job's extern step.
        before = eventually(lambda: all(len(found) >= 4 for found in pids()) and pids())
        try:
            yield are_intact
            are_intact()
        finally:
            cluster.host("ctl").run(f"scancel {queued}")


@contextmanager
def full_disk(cluster, host, directory):
    """Moves the directory to a file system without a free block. Removing `.filler` there makes room."""
    cluster.root(
        host,
        f"mkdir -p {directory}; cp -a {directory} /tmp/held; mount -t tmpfs -o size=8m none {directory}; "
        f"cp -a /tmp/held/. {directory}; rm -r /tmp/held; cat /dev/zero > {directory}/.filler || true",
    )
    try:
        yield
    finally:
        cluster.root(
            host,
            f"rm -f {directory}/.filler; cp -a {directory} /tmp/held; umount -l {directory}; "
            f"find {directory} -mindepth 1 -delete; cp -a /tmp/held/. {directory}; rm -r /tmp/held",
        )


def follow_commands(cluster, run):
    """Runs the first command that each refusal tells the operator to run. Returns whether there was any."""
    followed = False
    for host, message in refusals(run):
        if found := re.search(r"`((?:systemctl|install|cp) [^`]+)`", message):
            where = "ctl" if "the controller" in message else host
            cluster.root(where, shlex.join(shlex.split(found[1])))
            followed = True
    return followed


def refusals(run):
    found = re.findall(r"^fatal: \[([\w-]+).*?\n(.*?)(?=^\S)", run.raw, re.MULTILINE | re.DOTALL)
    return [(host, " ".join(message.split()).replace("''", "'")) for host, message in found]


def swapped_inventory(cluster):
    simulated = {"preflight_sysfs": "/opt/railyard-lab/sys"}
    nodes = {"gpu01": ("gpu02", simulated), "gpu02": ("gpu01", simulated)}
    groups = {"slurm_controller": {"ctl": "ctl"}, "slurm_login": {"login": "login"}, "gpu_nodes": nodes}
    return cluster.write_inventory(groups, **cluster.lab_variables())


def other_cgroup_plugin(cluster):
    """The one that this machine's kernel cannot serve."""
    return "cgroup/v1" if cluster.host("gpu01").file("/sys/fs/cgroup/cgroup.controllers").exists else "cgroup/v2"
