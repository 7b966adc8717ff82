import json
import random
import shlex
import subprocess

import pytest
from lab_cluster import ROOT, Cluster, lab

from plugins.module_utils.host.packages import FORBID_STARTS, START_POLICY

HOSTS = ("ctl", "login", "gpu01", "gpu02")
# What differs from one lab to the next: keys, random ids, and the order in which packages add system users.
OWN = "machine-id|cluster-id|munge.key|/ssh/|shadow|/passwd|/group|cluster.json|/nodes/|ld.so.cache|/builds/|pyxis.*so"
OWN += "|railyard-container-toolkit.asc|slurm.sha256.json"
# These hold the hosts' SSH keys, so their lines are compared without the keys.
HOST_TABLES = "railyard/hosts$|railyard-hosts.conf$"
STATE = f"""
every() {{ find /etc /usr/local /var/lib/railyard -name __pycache__ -prune -o "$@" 2>/dev/null; }}
every -type f -print | grep -vE '{OWN}|{HOST_TABLES}' | xargs -d '\\n' sha256sum
every -type f -print | grep -E '{HOST_TABLES}' | xargs grep -Hn '' | sed 's/ AAAA.*//'
every -printf '%p %y %m %u %g %l\\n' | grep -vE '/(passwd|group|g?shadow)-'
dpkg-query -W -f '${{db:Status-Abbrev}} ${{Package}}\\n'
ls /usr/sbin/policy-rc.d 2>/dev/null || true
systemctl list-units --plain --no-legend --state=running,failed 'slurm*' 'sackd*' 'munge*' 'maria*' 'railyard*'
"""


def state(cluster):
    found = {(host, line) for host in HOSTS for line in cluster.root(host, STATE).splitlines()}
    return found | {("slurm", cluster.root("ctl", "sinfo -N -o '%N %T %G'; sacctmgr -nP show assoc"))}


def bare(cluster):
    lab("down", "--keep-cache")
    lab("up")
    return Cluster(cluster.scratch)


@pytest.fixture(scope="module")
def undisturbed(cluster):
    run = cluster.site()
    return run, state(cluster)


def assert_as_undisturbed(cluster, undisturbed):
    differences = sorted(state(cluster) ^ undisturbed[1])
    assert not differences, "\n".join(map(str, differences))
    # A service on older configuration than is on disk would be restarted, and show as a change.
    assert cluster.site().changed_tasks == []


def test_killed_at_ten_points(cluster, undisturbed):
    cluster, chance, tasks = bare(cluster), random.Random(7), undisturbed[0].changed_tasks
    always_run = [task.rpartition(" : ")[2] for task in tasks if "pyxis" not in task and "toolkit" not in task]
    for index in sorted(chance.sample(range(len(always_run)), 10)):
        cluster.site(kill_at=(always_run[index], 1, chance.uniform(0.2, 4)))
    assert "2 of 2 nodes and 16 GPUs take jobs" in cluster.site().summary
    assert_as_undisturbed(cluster, undisturbed)


def test_the_start_policy_of_an_install_that_was_cut_off_goes_and_an_administrators_stays(cluster, undisturbed):
    for host, status in (("gpu01", FORBID_STARTS), ("gpu02", 101)):
        cluster.write(host, str(START_POLICY), f"#!/bin/sh\nexit {status}\n", "755")
        assert cluster.host(host).run(str(START_POLICY)).rc == 101
    cluster.site("--tags", "base")
    assert [cluster.host(host).file(str(START_POLICY)).exists for host in ("gpu01", "gpu02")] == [False, True]


def test_concurrent_slices_through_ansible_runner(cluster, undisturbed):
    cluster = bare(cluster)

    def start(limit):
        directory = cluster.scratch / limit
        for part in ("project", "inventory", "env"):
            (directory / part).mkdir(parents=True)
        (directory / "project/run.yml").write_text("- import_playbook: railyard.gpu.site\n")
        (directory / "inventory/hosts").write_text(cluster.inventory.read_text())
        (directory / "env/envvars").write_text(json.dumps({"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg")}))
        here = shlex.quote(str(directory))
        steps = (f"transmit {here} -p run.yml --limit {limit}", "worker", f"process {here}")
        pipeline = " | ".join(f"ansible-runner {step}" for step in steps)
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", pipeline], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )

    for limits in (["ctl,login"], ["gpu01", "gpu02"]):
        for process in [start(limit) for limit in limits]:
            output = process.communicate()[0]
            assert process.returncode == 0 and "fatal:" not in output, output[-3000:]
    cluster.site("--limit", "slurm_login", "--tags", "workspace")
    assert_as_undisturbed(cluster, undisturbed)
