"""One story, in order, under one job that the first release started."""

import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest
from lab_cluster import ROOT, eventually, lab, run_ansible

RELEASE = "28f70e5"
HOSTS = ("ctl", "login", "gpu01", "gpu02")


@pytest.fixture(scope="module")
def play_release(cluster):
    export = ["git", "-C", ROOT, "archive", RELEASE]
    exported = subprocess.run(export, capture_output=True, check=False) if shutil.which("git") else None
    if not exported or exported.returncode:
        pytest.skip(f"this copy has no git history that reaches the release, {RELEASE}")
    checkout = cluster.scratch / "release"
    checkout.mkdir()
    subprocess.run(["tar", "-x", "-C", checkout], input=exported.stdout, check=True)

    def play(*words):
        # Its ansible.cfg makes that directory the collection.
        done = run_ansible(["ansible-playbook", "-i", str(cluster.inventory), *words], cwd=checkout)
        assert done.returncode == 0, done.stdout[-4000:]

    return play


@pytest.fixture(scope="module")
def released(cluster, play_release):
    """A cluster of the release with a finished, a held and a running job, and the release's backup of it."""
    play_release("site.yml")
    assert not cluster.host("ctl").file("/etc/railyard/cluster.json").exists, "only later versions write this"
    done = cluster.user("srun --gpus=3 printenv SLURM_JOB_ID").stdout.strip()
    held = cluster.user("sbatch --parsable --hold -o ~/held --wrap 'echo ran'").stdout.strip()
    with cluster.running_job("-w gpu01 --gpus=1", "sleep 7777") as running:
        process = eventually(lambda: job_process(cluster))
        eventually(lambda: cluster.root("ctl", f"sacct -Xn -j {done} -o State").strip() == "COMPLETED")
        # slurmctld saves its queue within five seconds, and a backup has only what is saved.
        time.sleep(6)
        play_release("playbooks/backup.yml", "-e", f"backup_dir={cluster.scratch}/backups")
        (archive,) = (cluster.scratch / "backups").iterdir()
        yield SimpleNamespace(done=done, held=held, running=running, process=process, archive=archive)


def job_process(cluster):
    return cluster.host("gpu01").run("grep -slaP '^sleep\\x007777' /proc/[0-9]*/cmdline").stdout.split()


def assert_jobs_are_intact(cluster, released):
    assert [cluster.job_state(job) for job in (released.running, released.held)] == ["RUNNING", "PENDING"]
    assert job_process(cluster) == released.process
    assert "gres/gpu=3" in cluster.root("ctl", f"sacct -Xn -P -j {released.done} -o AllocTRES")


def munge_keys(cluster):
    return {cluster.root(host, "sha256sum /etc/munge/munge.key") for host in HOSTS}


def test_this_version_takes_the_cluster_over_and_then_changes_nothing(cluster, released):
    before = munge_keys(cluster)
    assert cluster.site().changed_tasks
    assert_jobs_are_intact(cluster, released)
    assert munge_keys(cluster) == before
    assert cluster.site().changed_tasks == []


def test_this_version_restores_the_releases_backup_on_a_fresh_controller(cluster, released):
    cluster.destroy("ctl")
    lab("up")
    cluster.play("playbooks/restore.yml", restore_archive=str(released.archive))
    assert_jobs_are_intact(cluster, released)


def test_the_key_is_replaced_under_the_job(cluster, released):
    (before,) = munge_keys(cluster)
    cluster.play("playbooks/rotate_key.yml")
    (after,) = munge_keys(cluster)
    assert after != before
    cluster.root("ctl", f"scontrol release {released.held}")
    eventually(lambda: cluster.user("cat ~/held").stdout == "ran\n", 120)
    assert cluster.job_state(released.running) == "RUNNING"
    assert job_process(cluster) == released.process
