"""Logins and accounts from real slapd and SSSD."""

import ldap_server
import pytest
from explained_jobs import Jobs
from lab_cluster import eventually

pytestmark = pytest.mark.usefixtures("idle")


def members(cluster, account="vision"):
    return set(cluster.root("ctl", f"sacctmgr -nP show associations account={account} format=User").split())


def synchronise(cluster):
    """What the timer does, without the wait for it and for SSSD's cache."""
    cluster.root("ctl", "systemctl stop sssd; rm -f /var/lib/sss/db/*.ldb /var/lib/sss/mc/*; systemctl start sssd")
    return cluster.host("ctl").run("railyard-members")


def test_a_second_run_changes_nothing_and_shows_no_password(cluster, site):
    run = site("-vvv", "--diff")
    assert run.changed_tasks == []
    assert ldap_server.PASSWORD not in run.raw
    assert cluster.user(f"grep -rlsF '{ldap_server.PASSWORD}' /etc /run /var/log /var/lib").stdout == ""


def test_groups_decide_who_logs_in_and_who_is_an_administrator(cluster):
    assert cluster.host("login", "veteran").check_output("stat -c '%U %a' ~") == "veteran 700"
    assert cluster.host("login", "veteran").run("sudo -n true").rc != 0
    assert cluster.root("login", "id -u outsider") == "100003"
    for host, user in (("login", "outsider"), ("ctl", "veteran"), ("gpu01", "veteran")):
        assert not cluster.can_log_in(host, user)
    for host in ("ctl", "gpu01"):
        assert cluster.host(host, "warden").check_output("sudo -n id -u") == "0"


def test_a_new_member_runs_a_gpu_job_with_no_ansible_run_and_a_former_one_does_not(cluster, directory):
    assert not cluster.can_log_in("login", "newcomer")
    directory.set_members("vision", "veteran", "leaver", "unseen", "newcomer")
    eventually(lambda: "newcomer" in members(cluster), 150)
    # Not by trying to log in: sshd shuts out an address that fails often.
    eventually(lambda: "vision" in cluster.root("login", "id -Gn newcomer"))
    ran = cluster.host("login", "newcomer").run("srun --gpus=1 sh -c 'echo $SLURM_JOB_ACCOUNT; nvidia-smi -L'")
    assert ran.stdout.startswith("vision\nGPU 0"), ran.stderr

    jobs = Jobs(cluster)
    running, queued = jobs.start("--gpus=1", user="newcomer"), jobs.submit("--hold --array=1-3", user="newcomer")
    directory.set_members("vision", "veteran", "leaver", "unseen")
    assert synchronise(cluster).rc == 0
    eventually(lambda: not cluster.can_log_in("login", "newcomer"))
    assert "submission failed" in cluster.host("login").run("runuser -u newcomer -- sbatch --wrap true").stderr
    assert (cluster.job_state(running), cluster.job_state(queued)) == ("RUNNING", "CANCELLED")
    cluster.root("ctl", f"scancel {running}")
    eventually(lambda: cluster.host("ctl").run("railyard-members").rc == 0 and "newcomer" not in members(cluster))
    assert cluster.root("login", "stat -c %u /home/newcomer") == "100002"


def test_a_user_who_is_deleted_outright_loses_queued_jobs_and_keeps_the_running_one(cluster, directory):
    jobs = Jobs(cluster)
    running, queued = jobs.start("--gpus=1", user="leaver"), jobs.submit("--hold", user="leaver")
    directory.delete_user("leaver")
    directory.set_members("vision", "veteran", "unseen")
    assert synchronise(cluster).rc == 0
    assert (cluster.job_state(running), cluster.job_state(queued)) == ("RUNNING", "CANCELLED")


def test_a_directory_that_answers_with_nobody_removes_nobody(cluster, directory):
    queued = Jobs(cluster).submit("--hold", user="veteran")
    directory.set_members("vision")
    try:
        assert "every group is empty" in synchronise(cluster).stderr
        assert "every group is empty" in cluster.play("playbooks/status.yml").summary
    finally:
        directory.set_members("vision", "veteran", "unseen")
    assert {"veteran", "unseen"} <= members(cluster)
    assert cluster.job_state(queued) == "PENDING"
    assert synchronise(cluster).rc == 0


def test_with_slapd_stopped_jobs_and_the_operator_go_on(cluster, site, directory):
    jobs = Jobs(cluster)
    running = jobs.start("--gpus=1", user="veteran")
    # No compute node has heard of this user.
    waiting = jobs.submit("--hold --gpus=1", "srun nvidia-smi -L", user="unseen")
    directory.stop()
    try:
        cluster.root("ctl", f"scontrol release {waiting}")
        eventually(lambda: cluster.job_state(waiting) == "COMPLETED")
        assert cluster.host("login", "veteran").run("srun --gpus=1 nvidia-smi -L").rc == 0
        assert "finds no group vision" in synchronise(cluster).stderr
        run = site("--tags", "users,slurm")
        assert (run.changed_tasks, "finds no group vision" in run.summary) == ([], True)
        assert {"veteran", "unseen"} <= members(cluster)
        assert cluster.job_state(running) == "RUNNING"
    finally:
        directory.start()
    assert synchronise(cluster).rc == 0


def test_overlapping_ids_are_refused_and_a_server_of_another_authority_is_not_believed(cluster, site, directory):
    refused = site("--tags", "users", ok=False, directory_id_range=[1000, 199999]).text
    assert "Railyard gives to researcher (20000)" in refused
    assert "its local deploy (1500)" in refused
    directory.add_user("late", 100050, 100000)
    site("--tags", "users", "--limit", "gpu02", directory_ca=directory.authority("other-ca"))
    assert cluster.host("gpu02").run("id late").rc != 0
    assert cluster.root("gpu01", "id -u late") == "100050"
    site("--tags", "users", "--limit", "gpu02", directory_uris=["ldaps://ctl"])
    eventually(lambda: cluster.host("gpu02").run("id late").rc == 0)
