"""The playbook adopt, on a cluster that by_hand.sh has built. The tests follow each other."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from explained_jobs import Jobs
from lab_cluster import eventually

ROLES = {"ctl": "controller", "login": "login", "gpu01": "compute", "gpu02": "compute"}
MUNGE_KEY = "the key of a cluster that somebody else built"
HISTORY = "sacct -anP -S now-1day -E now -s CD,F -o JobID,User,Account,State,Start,End,AllocTRES"
LIMITS = "sacctmgr -nP show associations format=Account,User,Fairshare,GrpTRES,MaxJobs,QOS; sacctmgr -nP show qos"
# It starts one step after another, each of which reads Slurm's configuration anew.
STEPS = "until [ -e finish ]; do srun true || exit; sleep 5; done; srun nvidia-smi -L"


@pytest.fixture(scope="module")
def legacy(cluster):
    hosts = "\n".join(f"{cluster.address(name)} {name}" for name in ROLES)
    environment = f"HOSTS={shlex.quote(hosts)} MUNGE_KEY={shlex.quote(MUNGE_KEY)}"

    def build(name):
        cluster.write(name, "/root/by_hand.sh", Path(__file__).with_name("by_hand.sh").read_text())
        cluster.root(
            name, f"[ -e /etc/slurm/prolog.sh ] || {environment} timeout 400 sh /root/by_hand.sh {ROLES[name]}"
        )

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, ROLES))
    eventually(lambda: set(cluster.root("ctl", "sinfo -h -o %T").split()) == {"idle"}, 120)
    cluster.user("srun --gpus=2 true; srun --qos=short false")
    eventually(lambda: "FAILED" in cluster.root("ctl", HISTORY))


@pytest.fixture(scope="module")
def adopt(cluster, legacy):
    def run(*options, **variables):
        return cluster.play("playbooks/adopt.yml", *options, inventory=run.inventory, **variables)

    run.inventory = cluster.scratch / "adopted/hosts.yml"
    return run


def read(cluster, ok=True):
    start = cluster.write_inventory({"slurm_controller": {"head": "ctl"}, "slurm_login": {"login": "login"}})
    return cluster.play(
        "playbooks/adopt.yml", "-vvv", inventory=start, ok=ok, adopt_dir=str(cluster.scratch / "adopted")
    )


def fingerprints(cluster):
    return [cluster.fingerprint(name, home="/etc/munge") for name in ROLES]


def test_site_yml_leaves_it_alone_even_with_its_daemons_stopped(cluster, legacy):
    before = fingerprints(cluster)
    cluster.root("ctl", "systemctl stop slurmctld")
    try:
        assert "ctl, login, gpu01, gpu02: It has a Slurm that Railyard did not set up" in cluster.site(ok=False).text
    finally:
        cluster.root("ctl", "systemctl start slurmctld")
    assert fingerprints(cluster) == before


def test_a_compiled_slurm_is_refused_with_the_route(cluster, legacy):
    cluster.root("ctl", "cp /usr/sbin/slurmctld /usr/local/sbin")
    try:
        refused = read(cluster, ok=False).text
    finally:
        cluster.root("ctl", "rm /usr/local/sbin/slurmctld")
    assert "/usr/local/sbin/slurmctld, which no package installed. Install Debian packages" in refused


def test_it_first_only_reads(cluster, adopt):
    before = fingerprints(cluster)
    run = read(cluster)
    assert fingerprints(cluster) == before
    text = adopt.inventory.read_text()
    print(text)
    assert not any(secret in text + run.raw for secret in ("old-s3cr3t", MUNGE_KEY))
    assert all(words in run.summary for words in ("/etc/slurm/prolog.sh still run", "unmanaged", "guests"))
    variables = yaml.safe_load(text)["all"]["vars"]
    assert variables["slurm_dbd_conf"] == {"PurgeEventAfter": "24month"}
    assert [account["name"] for account in variables["slurm_accounts"]] == ["science", "physics"]
    # What the lab's simulated hardware needs.
    group_vars = adopt.inventory.with_name("group_vars")
    group_vars.mkdir(exist_ok=True)
    (group_vars / "gpu_nodes.yml").write_text(json.dumps({"preflight_sysfs": "/opt/railyard-lab/sys"}))


def test_it_is_taken_over_with_jobs_running_and_queued(cluster, adopt):
    jobs = Jobs(cluster)
    cluster.user("rm -f finish")
    running = [jobs.start("-N2 --gpus-per-node=3", STEPS), jobs.start("-p Debug --gpus=1 --time=30", STEPS)]
    queued = [
        jobs.submit("-N2 --gpus-per-node=8 --qos=short", "srun nvidia-smi -L"),
        jobs.submit("--hold", "srun true"),
    ]
    history, limits, before = cluster.root("ctl", HISTORY), cluster.root("ctl", LIMITS), fingerprints(cluster)

    assert "not the cluster's name" in adopt(ok=False, adopt_confirm="true").text
    harmful = {"slurm_partitions": [{"name": "other"}], "slurm_node": {"RealMemory": 1000}}
    refused = adopt(ok=False, adopt_confirm="legacy", **harmful).text
    assert all(text in refused for text in ("partition batch has jobs", "gpu01, gpu02, whose resources would change"))
    assert "can be adopted" in adopt("--check", adopt_confirm="legacy").text
    assert fingerprints(cluster) == before

    adopt(adopt_confirm="legacy", kill_at=("Run slurmd, and guard SSH", 1))
    run = adopt(adopt_confirm="legacy")
    print(run.summary)
    assert [cluster.job_state(job) for job in running + queued] == ["RUNNING"] * 2 + ["PENDING"] * 2
    assert set(history.splitlines()) <= set(cluster.root("login", HISTORY).splitlines())
    assert cluster.root("ctl", LIMITS) == limits
    assert {cluster.root(name, "cat /etc/munge/munge.key") for name in ROLES} == {MUNGE_KEY}
    backup = cluster.root("ctl", "stat -c %a /var/backups/railyard/before-*; tar -tf /var/backups/railyard/before-*")
    assert {"600", "accounting.sql", "munge.key", "state/job_state", "etc-slurm/slurm.conf"} <= set(backup.split())
    assert cluster.play("site.yml", inventory=adopt.inventory).changed_tasks == []

    beside = cluster.user("srun -w gpu01 --gres=gpu:hopper:5 -C old sh -c 'echo $SLURM_JOB_ID; nvidia-smi -L'").stdout
    assert int(beside.split()[0]) > int(queued[-1])
    cluster.user(f"touch finish; scontrol release {queued[1]}")
    for job in running + queued:
        eventually(lambda job=job: cluster.job_state(job) == "COMPLETED", 180)
    held = cluster.user(f"cat slurm-{running[0]}.out").stdout
    assert held.count("H100") == 6
    assert not {line.split("UUID")[1] for line in beside.splitlines()[1:]} & {
        line.split("UUID")[1] for line in held.splitlines() if "UUID" in line
    }
    assert queued[0] in cluster.root("gpu02", "cat /var/log/own-prolog").split()


def test_it_keeps_its_shared_tmp_and_follows_the_controller_from_then_on(cluster, adopt):
    assert cluster.user("srun -w gpu01 touch /tmp/shared").rc == 0
    assert cluster.host("gpu01").file("/tmp/shared").exists
    assert cluster.user("sbatch --hold --time=2-0 --wrap true").rc == 0
    conf = yaml.safe_load(adopt.inventory.read_text())["all"]["vars"]["slurm_conf"] | {"PrologFlags": "Contain"}
    opted_in = {"slurm_conf": conf, "slurm_private_tmp": True, "slurm_refuse_impossible_jobs": True}
    cluster.play("site.yml", "--tags", "slurm", inventory=adopt.inventory, **opted_in)
    assert cluster.user("srun -w gpu01 ls /tmp/shared").rc != 0
    assert "submission failed" in cluster.user("sbatch --time=2-0 --wrap true").stderr
    assert (
        "Backup: "
        in cluster.play("playbooks/backup.yml", inventory=adopt.inventory, backup_dir=str(cluster.scratch)).text
    )
