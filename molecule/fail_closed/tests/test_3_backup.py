"""Backups and restores on a controller that has jobs."""

import shutil
import subprocess

import pytest
from lab_cluster import eventually

STORE = "/var/lib/railyard"
SCHEDULED = "/var/backups/railyard/scheduled"
CHECKSUMS = f"cd {STORE}; sha256sum cluster.json secrets/munge.key nodes/*"


def back_up(cluster, name, **options):
    run = cluster.play("playbooks/backup.yml", backup_dir=str(cluster.scratch / name), **options)
    return run, list(cluster.scratch.glob(f"{name}/*"))


@pytest.fixture(scope="module")
def identity(cluster):

    path = cluster.scratch / "backup-key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def test_an_older_backup_mends_a_wrecked_controller_under_a_newer_job(cluster):
    _, (archive,) = back_up(cluster, "older")
    before = cluster.root("ctl", CHECKSUMS)
    done = cluster.user("srun printenv SLURM_JOB_ID").stdout.strip()
    with cluster.running_job("-w gpu02 --gpus=1") as job:
        cluster.root("ctl", f"cd {STORE}; : >secrets/munge.key")
        run, archives = back_up(cluster, "damaged", ok=False)
        assert "secrets/munge.key in /var/lib/railyard is damaged" in run.text
        assert archives == []

        eventually(lambda: "COMPLETED" in cluster.root("ctl", f"sacct -Xn -j {done} -o State"))
        cluster.root("ctl", f"cd {STORE}; truncate -s 40 cluster.json; rm nodes/gpu02.json; echo [] >nodes/ctl.json")
        cluster.root("ctl", "systemctl stop slurmctld slurmdbd mariadb")
        run = cluster.play("playbooks/restore.yml", restore_archive=str(archive), restore_overwrite=True)
        assert "Mended: cluster.json, secrets/munge.key, nodes/ctl.json, nodes/gpu02.json" in run.text
        assert cluster.job_state(job) == "RUNNING"
        assert cluster.root("gpu02", "grep -slx sleep /proc/[0-9]*/comm")
    assert "COMPLETED" in cluster.root("ctl", f"sacct -Xn -j {done} -o State")
    assert cluster.root("ctl", CHECKSUMS) == before
    assert "40" in cluster.root("ctl", f"stat -c %s {STORE}-replaced/*/store/cluster.json").split()
    cluster.root("ctl", f"rm -r {STORE}-replaced")


def test_a_full_disk_is_named_and_no_draft_stays(cluster):
    cluster.root("ctl", "mkdir -p /var/backups/railyard; mount -t tmpfs -o size=128k full /var/backups/railyard")
    try:
        assert "The disk of /var/backups/railyard is full" in back_up(cluster, "full", ok=False)[0].text
        assert cluster.root("ctl", "ls -A /var/backups/railyard; find /var/tmp -maxdepth 1 -name 'railyard-*'") == ""
    finally:
        cluster.root("ctl", "umount /var/backups/railyard")


def test_the_schedule_encrypts_keeps_a_few_and_can_be_turned_off(cluster, identity):
    def site(**variables):
        return cluster.site("--tags", "backup", "--limit", "ctl", verify_job=False, **variables)

    def archives():
        return cluster.root("ctl", f"find {SCHEDULED} -name 'lab-*' || true").split()

    recipients = [identity.with_suffix(".pub").read_text()]
    try:
        site(backup_schedule="*:*:0/3", backup_keep=2, backup_recipients=recipients)
        first = min(eventually(archives))
        cluster.root("ctl", f"touch {SCHEDULED}/notes")
        eventually(lambda: first not in archives())
        cluster.root("ctl", "systemctl stop railyard-backup.timer; sleep 1; systemctl start railyard-backup")
        assert "Backup: the last is of" in cluster.play("playbooks/status.yml").summary
        overdue_at = cluster.root("ctl", "grep overdue /run/railyard-metrics/backup.prom").split()[-1]
        assert 3500 < float(overdue_at) - int(cluster.root("ctl", "date +%s")) < 3700
        cluster.root("ctl", "systemctl start railyard-backup.timer")
    finally:
        site()
    assert (
        cluster.root("ctl", "find /etc /usr/local/sbin /run/railyard-metrics -name '*backup*' -path '*railyard*'") == ""
    )
    assert "railyard-backup" not in cluster.root("ctl", "systemctl list-timers")
    assert cluster.host("ctl").file(f"{SCHEDULED}/notes").exists
    # Turning it off may have come between a backup and the deletion that follows.
    assert len(archives()) in (2, 3)

    sealed = cluster.scratch / "scheduled.age"
    sealed.write_bytes(cluster.host("ctl").run(f"cat {max(archives())}").stdout_bytes)
    cluster.root("ctl", f"rm -r {SCHEDULED}")
    options = {"restore_archive": str(sealed), "restore_overwrite": True}
    assert "restore_identity=FILE" in cluster.play("playbooks/restore.yml", ok=False, **options).text
    if not shutil.which("age"):
        pytest.skip("opening an encrypted backup needs age on this machine")
    assert (
        "The backup is of"
        in cluster.play("playbooks/restore.yml", "--check", restore_identity=str(identity), **options).text
    )
