"""Backups and restores on a controller that has jobs."""

import shutil
import subprocess

import pytest
from lab_cluster import eventually

from plugins.module_utils.backup import archive as archive_format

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


def test_store_and_database_are_lost_under_a_job_on_a_node_that_the_backup_lacks(cluster):
    done = cluster.user("srun printenv SLURM_JOB_ID").stdout.strip()
    eventually(lambda: "COMPLETED" in cluster.root("ctl", f"sacct -Xn -j {done} -o State"))
    _, (whole,) = back_up(cluster, "whole")
    parts, older = cluster.scratch / "parts", cluster.scratch / "without-gpu02.tar.gz"
    manifest = archive_format.unpack(whole, parts)
    for name in ("store/nodes/gpu02.json", archive_format.MANIFEST):
        (parts / name).unlink()
    archive_format.pack(parts, manifest, older)

    before = cluster.root("ctl", CHECKSUMS)
    with cluster.running_job("-w gpu02 --gpus=1") as job:
        cluster.root("ctl", f"rm -r {STORE}; systemctl stop slurmdbd; mariadb -e 'DROP DATABASE slurm_acct_db'")
        run = cluster.play("playbooks/restore.yml", restore_archive=str(older), restore_overwrite=True)
        assert sorted(run.changed) == ["ctl", "gpu02", "localhost"]
        assert cluster.job_state(job) == "RUNNING"
        assert cluster.root("gpu02", "grep -slx sleep /proc/[0-9]*/comm")
    assert "COMPLETED" in cluster.root("ctl", f"sacct -Xn -j {done} -o State")
    assert cluster.root("ctl", CHECKSUMS) == before


def test_an_idle_controller_goes_back_to_an_encrypted_backup(cluster, identity):
    _, (sealed,) = back_up(cluster, "sealed", backup_recipients=[identity.with_suffix(".pub").read_text()])
    assert sealed.read_bytes().startswith(b"age-encryption.org/")
    if not shutil.which("age"):
        pytest.skip("opening an encrypted backup needs age on this machine")
    cluster.root("ctl", "sacctmgr --immediate add qos since_the_backup")
    options = {"restore_archive": str(sealed), "restore_identity": str(identity), "restore_overwrite": True}
    assert "The queue was taken from the backup" in cluster.play("playbooks/restore.yml", **options).text
    assert "since_the_backup" not in cluster.root("ctl", "sacctmgr -nP list qos")
    assert cluster.root("ctl", f"grep -l since_the_backup {STORE}-replaced/*/accounting.sql")
    assert cluster.user("srun true").rc == 0
    cluster.root("ctl", f"rm -r {STORE}-replaced /var/backups/railyard/lab-*.tar.gz")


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
