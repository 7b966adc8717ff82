"""Locked users, retired accounts and the operator's own access, against real Slurm, sshd and sudo."""

import subprocess

import pytest
from lab_cluster import eventually

CONTROLLER_ONLY = ("--limit", "ctl")


@pytest.fixture(scope="module")
def researcher(cluster):
    (entry,) = cluster.lab_inventory()["vars"]["users_list"]
    return entry


def submit(cluster, user, options=""):
    """As root, since a locked user has no way in but a job that is already running."""
    return cluster.host("ctl").run(f"runuser -u {user} -- sbatch --parsable -D / -o /dev/null {options} --wrap true")


def database(cluster, what):
    return cluster.root("ctl", f"sacctmgr -nP show {what}").split()


def cancel_all(cluster):
    cluster.root("ctl", "scancel --user=researcher; scancel --user=deploy")
    eventually(lambda: not cluster.root("ctl", "squeue -h"))


def test_a_locked_user_submits_nothing_where_no_account_is_declared(cluster, researcher):
    try:
        cluster.site(*CONTROLLER_ONLY, "--tags", "users", users_list=[researcher | {"locked": True}], verify_job=False)
        assert "researcher is locked" in submit(cluster, "researcher", "--hold").stderr
        assert submit(cluster, "deploy", "--hold").rc == 0
    finally:
        cancel_all(cluster)
        cluster.site(*CONTROLLER_ONLY, "--tags", "users", verify_job=False)
    assert submit(cluster, "researcher", "--test-only").rc == 0


def test_accounts_come_and_go_without_stranding_a_job(cluster):
    def run(*options, **variables):
        return cluster.site(*CONTROLLER_ONLY, "--tags", "slurm", *options, verify_job=False, **variables)

    qos = [{"name": "brief"}]
    team = {"name": "capped", "max_gpus": 2, "qos": ["brief"], "users": ["researcher"]}
    cluster.root("ctl", "sacctmgr -i add account by-hand; sacctmgr -i add qos by-hand")
    try:
        assert submit(cluster, "deploy", "--hold").rc == 0
        assert "strand the queued jobs of deploy" in run(ok=False, slurm_accounts=[team], slurm_qos=qos).text
        cancel_all(cluster)
        run(slurm_accounts=[team, {"name": "by-hand"}], slurm_qos=qos)
        job = submit(cluster, "researcher", "--hold").stdout.strip()

        removal = run(slurm_accounts=[{"name": "other"}])
        assert "account capped goes once" in removal.summary
        assert "No account lists researcher" in removal.summary
        assert submit(cluster, "researcher", "--hold -A capped").rc != 0
        cluster.root("ctl", f"scontrol release {job}")
        eventually(lambda: cluster.job_state(job) == "COMPLETED")
    finally:
        cancel_all(cluster)
        last = run()
        accounts, remaining_qos = database(cluster, "account format=Account"), database(cluster, "qos format=Name")
        cluster.root("ctl", "sacctmgr -i delete account by-hand; sacctmgr -i delete qos by-hand")
    assert "enforced no longer" in last.summary
    assert {"capped", "other", "by-hand"}.intersection(accounts) == {"by-hand"}
    assert {"brief", "by-hand"}.intersection(remaining_qos) == {"by-hand"}
    assert cluster.root("ctl", f"sacct -nPX -j {job} -o Account") == "capped"


def test_the_operator_cannot_lock_themselves_out(cluster, researcher):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", cluster.scratch / "spare"], check=True)
    spare, used = (cluster.scratch / "spare.pub").read_text(), researcher["ssh_keys"][0]
    admin = researcher | {"admin": True}

    def run(*users, **options):
        return cluster.site(*CONTROLLER_ONLY, "--tags", "users", users_list=users, verify_job=False, **options)

    run(admin | {"ssh_keys": [used, spare]})
    try:
        refusal = run(researcher | {"ssh_keys": [spare], "shell": "/bin/false"}, ansible_user="researcher", ok=False)
        for cause in ("Nothing was changed", "take their sudo away", "the key that it uses", "no installed login"):
            assert cause in refusal.text
        run(admin, ansible_user="researcher")
        assert cluster.host("ctl", "researcher").check_output("sudo id -u") == "0"
    finally:
        run(researcher)


def test_the_operators_own_prolog_runs_beside_the_health_gate(cluster):
    gate = "/usr/local/libexec/railyard/prolog.d/99-test"
    for path, word in ((gate, "railyard"), ("/opt/site-prolog", "site")):
        for node in ("gpu01", "gpu02"):
            cluster.write(node, path, f"#!/bin/sh\necho {word} >>/run/prologs\n", mode="755")
    try:
        cluster.site(*CONTROLLER_ONLY, "--tags", "slurm", slurm_conf={"prolog": "/opt/site-prolog"}, verify_job=False)
        cluster.root("gpu01", ": >/run/prologs")
        cluster.root("ctl", "srun -w gpu01 true")
        assert cluster.root("gpu01", "cat /run/prologs").split() == ["railyard", "site"]
    finally:
        cluster.site(*CONTROLLER_ONLY, "--tags", "slurm", verify_job=False)
        for node in ("gpu01", "gpu02"):
            cluster.root(node, f"rm -f {gate} /opt/site-prolog /run/prologs")
