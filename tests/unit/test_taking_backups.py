import errno
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from backup_controller import DAMAGE, Controller, tree
from builders import settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import metrics
from plugins.module_utils.backup import archive, calendar_event, controller, encryption, schedule, slurm_data
from plugins.module_utils.errors import Refusal
from plugins.plugin_utils import bundle
from plugins.plugin_utils.components import backup as backup_component
from plugins.plugin_utils.variables import specs

# The example in age's README.
AGE_KEY = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"
needs_age = pytest.mark.skipif(not shutil.which("age"), reason="age is not installed; the scenario fail_closed has it")
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="this machine has no systemd-analyze")


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "RECORD", tmp_path / "last.json")
    monkeypatch.setattr(schedule, "SETTINGS", tmp_path / "backup.json")
    monkeypatch.setattr(metrics, "DIRECTORY", tmp_path / "metrics")
    return Controller(tmp_path, monkeypatch).build()


def test_a_backup_holds_the_store_the_queue_and_the_history(live, tmp_path):
    archive.unpack(live.back_up(), tmp_path / "found")
    assert tree(tmp_path / "found/store") == tree(live.saved / "store")
    assert tree(tmp_path / "found/state") == tree(live.state)
    assert (tmp_path / "found/accounting.sql").read_bytes() == live.history


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize("name", ["cluster.json", "secrets/munge.key", "nodes/gpu02.json"])
def test_a_damaged_store_is_not_backed_up(live, name, kind):
    DAMAGE[kind](live.store / name)
    with pytest.raises(Refusal, match=f"{name} in .* is damaged or missing"):
        live.back_up()
    assert list(live.places.backups.iterdir()) == []


def test_a_damaged_queue_is_not_backed_up(live):
    (live.state / "job_state").write_bytes(b"garbage")
    with pytest.raises(Refusal, match="Slurm's state in"):
        live.back_up()


def test_the_configuration_in_force_stands_in_for_a_damaged_copy(live, tmp_path):
    (live.store / "slurm/slurm.conf").write_text("")
    (live.places.slurm_conf / "slurmdbd.conf").write_text("StoragePass=sesame\n")
    archive.unpack(live.back_up(), tmp_path / "found")
    assert tree(tmp_path / "found/store") == tree(live.saved / "store")


@pytest.mark.parametrize(
    ("owner", "step", "error"),
    [
        (tarfile.TarFile, "addfile", OSError(errno.ENOSPC, "No space left on device")),
        (slurm_data, "dump_history", Refusal("mariadb-dump: Got errno 28 on write")),
    ],
)
def test_a_full_disk_is_named_and_no_draft_stays(live, monkeypatch, owner, step, error):
    def fail(*_):
        raise error

    live.write(live.places.backups / f"{controller.DRAFT}of-a-killed-run/accounting.sql", b"x")
    monkeypatch.setattr(owner, step, fail)
    with pytest.raises(Refusal, match=f"The disk of {live.places.backups} is full"):
        live.back_up()
    assert list(live.places.backups.iterdir()) == []


def new_identity(path, kind):
    if kind == "age":
        subprocess.run(["age-keygen", "-o", path], check=True, capture_output=True)
        return subprocess.check_output(["age-keygen", "-y", path], text=True)
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


@needs_age
@pytest.mark.parametrize("kind", ["age", "ed25519", "rsa"])
def test_only_a_recipient_opens_an_encrypted_backup(live, tmp_path, kind):
    recipients = encryption.recipients_in([new_identity(tmp_path / "key", kind), AGE_KEY])
    new_identity(tmp_path / "other", "age")
    sealed, plain = live.back_up(recipients=recipients), tmp_path / "plain"
    assert list(live.places.backups.iterdir()) == [sealed]
    assert (sealed.suffix, sealed.stat().st_mode & 0o777) == (".age", 0o600)
    with pytest.raises(Refusal, match="is encrypted"):
        archive.unpack(sealed, tmp_path / "found")
    (tmp_path / "cut").write_bytes(sealed.read_bytes()[:-9])
    for source, identity in ((sealed, None), (sealed, tmp_path / "other"), (tmp_path / "cut", tmp_path / "key")):
        with pytest.raises(Refusal, match="restore_identity"):
            encryption.decrypt(source, identity, plain)
        assert not plain.exists()
    encryption.decrypt(sealed, tmp_path / "key", plain)
    assert archive.unpack(plain, tmp_path / "found")["cluster"] == "lab"


@needs_age
def test_when_age_fails_there_is_no_backup(live):
    with pytest.raises(Refusal, match="age could not encrypt"):
        live.back_up(recipients=["age1wrong"])
    assert list(live.places.backups.iterdir()) == []


def test_a_file_of_keys_as_people_save_it():
    assert encryption.recipients_in([f"\ufeff# the operators\r\n{AGE_KEY} \r\n\r\n"]) == [AGE_KEY]


@given(st.integers(4, len(AGE_KEY) - 1), st.sampled_from(encryption.BECH32_LETTERS))
def test_any_mistyped_letter_of_a_key_is_caught(position, letter):
    if letter != AGE_KEY[position]:
        with pytest.raises(Refusal):
            encryption.recipients_in([AGE_KEY[:position] + letter + AGE_KEY[position + 1 :]])


def backup_settings(**variables):
    return settings() | {name: spec["default"] for name, spec in specs().items() if "backup_" in name} | variables


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("backup_schedule", text) for text in ("nightly", "25:00", "Sun 3", "daily\nUnit=x", "2020-01-01", "*/5:00")),
        *(("backup_schedule_dir", text) for text in ("backups", "/", "/a b", "/var/lib/railyard/b", "//tmp/b")),
        *(("backup_recipients", [text]) for text in ("", "AGE-SECRET-KEY-1SESAME", "ssh-ed25519 AAAAC3Nz", "key.pub")),
        ("backup_keep", 0),
    ],
)
def test_bad_values_are_refused_and_no_key_is_shown(name, value):
    (problem,) = backup_component.check(backup_settings(**{name: value}))
    assert name in problem.cause
    assert "SESAME" not in str(problem)


def test_nothing_is_scheduled_unless_asked_for():
    assert (backup_component.check(backup_settings()), backup_component.scheduled(backup_settings())) == ([], None)
    assert backup_component.scheduled(backup_settings(backup_schedule=" Sun  03:00\n"))["schedule"] == "Sun 03:00"


USUAL_EVENTS = ["daily", "Sun 03:00", "Mon..Fri 0/6:00", "*-*-01 04:30:00 UTC", "*:0/15", "sat,sun", "*-*-* *:*:0/10"]


@pytest.mark.parametrize("event", USUAL_EVENTS)
def test_usual_schedules_are_accepted(event):
    assert calendar_event.is_valid(event)


@needs_systemd
@given(
    st.sampled_from(["", "Mon", "Fri..Mon", "Tue-Thu,Sun", "Mo"]),
    st.sampled_from(["", "*-*-*", "*-1/3-1", "*-13-1", "*-*-0", "2-1..7", "*-*-9..2"]),
    st.sampled_from(["", "3:0", "24:00", "20/4:00", "1..5/2:0,30", "*:*:60", "4..4:00", "0/0:00"]),
    st.sampled_from(["", "UTC", "Mars/Base"]),
)
def test_systemd_accepts_every_schedule_that_preflight_does(weekdays, date, time, zone):
    event = " ".join(filter(None, (weekdays, date, time, zone)))
    assert not calendar_event.is_valid(event) or calendar_event.next_after(event, 1_800_000_000)


def scheduled(day, suffix=""):
    return f"lab-2026-01-{day:02}T030000Z.scheduled.tar.gz{suffix}"


@given(st.sets(st.integers(1, 28)), st.integers(1, 28), st.integers(0, 9))
def test_retention_keeps_the_new_backup_and_the_latest_others(days, today, keep):
    names = sorted(map(scheduled, days | {today}))
    kept = sorted(set(names) - set(schedule.expired(names, scheduled(today), keep)))
    assert scheduled(today) in kept
    assert len(kept) == min(max(keep, 1), len(names))
    assert all(name < other for name in set(names) - set(kept) for other in set(kept) - {scheduled(today)})


def test_a_scheduled_run_deletes_only_its_own_and_only_after_a_success(live, tmp_path):
    ours = {scheduled(1), scheduled(2, ".age"), f".{scheduled(3)}.part"}
    others = {"notes", "lab-2026-01-01T030000Z.tar.gz", f"big-{scheduled(1)}", scheduled(1, ".keep")}
    for name in ours | others:
        live.write(tmp_path / "out" / name, b"x")
    options = {"directory": str(tmp_path / "out"), "keep": 1, "recipients": []}
    live.database_answers = False
    assert "cannot be read" in schedule.run(live.places, options)["error"]
    assert set(tree(tmp_path / "out")) == ours | others
    live.database_answers = True
    record = schedule.run(live.places, options)
    assert set(tree(tmp_path / "out")) == others | {Path(record["path"]).name}


@needs_systemd
def test_status_and_metrics_say_when_a_backup_is_overdue(live, monkeypatch):
    def seen(now):
        monkeypatch.setattr(schedule.time, "time", lambda: now)
        schedule.publish("03:00 UTC", schedule.last())
        published = (metrics.DIRECTORY / "backup.prom").read_text()
        return "".join(schedule.status_lines()), [float(line.split()[1]) for line in published.splitlines()]

    assert schedule.status_lines() == []
    schedule.SETTINGS.write_text(json.dumps({"schedule": "03:00 UTC", "directory": "", "keep": 1, "recipients": []}))
    day = 20_000 * 86400
    success, overdue = day + 3 * 3600 + 5, day + 28 * 3600
    assert seen(day) == ("Backup: NONE has succeeded yet.", [0, 0])
    schedule.RECORD.write_text(json.dumps({"format": 1, "succeeded_at": success, "path": "/b", "error": ""}))
    assert seen(overdue - 1) == ("Backup: the last is of 2024-10-04T03:00:05Z: /b.", [success, overdue])
    assert "OVERDUE" in seen(overdue + 1)[0]
    schedule.RECORD.write_text("[")
    assert "NONE" in seen(day)[0]


def test_the_program_needs_only_its_own_files_and_the_standard_library(tmp_path):
    for file in bundle.files({"/usr/local/sbin/railyard-backup": "backup.schedule"}):
        path = tmp_path / file["path"].lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["content"].replace(bundle.LIBRARY, f"{tmp_path}{bundle.LIBRARY}"))
    assert "--metrics" in subprocess.check_output([sys.executable, "-I", "-S", path, "--help"], text=True)


def test_a_backup_waits_until_slurmctld_has_saved_its_newest_jobs(live, monkeypatch):
    queue = live.state / "job_state"
    newest = queue.read_bytes() + b"a job of the last second"

    def save_meanwhile(_seconds):
        queue.write_bytes(newest)
        os.utime(queue, (time.time() + 1,) * 2)

    monkeypatch.setattr(slurm_data, "SAVE_SECONDS", 60)
    monkeypatch.setattr(time, "sleep", save_meanwhile)
    with tarfile.open(controller.take(live.places, live.places.backups)) as backup:
        assert backup.extractfile("state/job_state").read() == newest
