import hashlib
import json
import shutil

import pytest
from backup_controller import BACKUP, DAMAGE, DIRECTORY_DAMAGE, STATE, Controller, tree
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.backup import archive, decision, finishing, slurm_data
from plugins.module_utils.backup.decision import Situation, Wishes
from plugins.module_utils.errors import Refusal
from plugins.module_utils.store import Store

NEW_KEY = b"n" * 128
FILES = ("cluster.json", "secrets/munge.key", "nodes/gpu02.json", "slurm/slurm.conf", "slurm/railyard-hosts.conf")
CASES = [(name, kind, DAMAGE[kind]) for name in FILES for kind in DAMAGE]
CASES += [
    (name, kind, harm)
    for name in (".", "secrets", "nodes", "slurm", "builds")
    for kind, harm in DIRECTORY_DAMAGE.items()
]


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    return Controller(tmp_path, monkeypatch)


@pytest.fixture
def live(fresh):
    return fresh.build()


def records(directory):
    return {name: data for name, data in tree(directory).items() if name != "lock"}


@pytest.mark.parametrize(
    ("name", "harm"), [(name, harm) for name, _, harm in CASES], ids=[f"{n} {k}" for n, k, _ in CASES]
)
def test_any_damage_to_the_store_is_mended_and_slurm_is_left_alone(live, name, harm):
    harm(live.store / name)
    damaged = tree(live.store) if live.store.is_dir() else None
    assert live.restore().unrecorded == {}
    assert records(live.store) == tree(live.saved / "store")
    assert (live.has_newer_queue, live.history, live.stops) == (True, b"newer history", 0)
    assert live.store.stat().st_mode & 0o777 == 0o700
    if damaged is not None:
        assert [tree(path) for path in live.places.set_aside.glob("*/store")] == [damaged]


@pytest.mark.parametrize("jobs", [0, None])
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_controller_that_is_idle_or_down_is_only_mended_too(live, name, jobs):
    DAMAGE["cut"](live.store / name)
    live.jobs, live.database_answers = jobs, False
    live.restore()
    assert records(live.store) == tree(live.saved / "store")
    assert (live.has_newer_queue, live.history, live.stops) == (True, b"newer history", 0)


def test_the_configuration_and_its_checksums_stay_together(live):
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in tree(live.store / "slurm").items()}
    (live.store / "slurm.sha256.json").write_text(json.dumps({"format": 1, "files": checksums}))
    live.restore()
    assert (live.store / "slurm.sha256.json").exists()
    (live.store / "slurm/gres.conf").write_text("AutoDetect=off\n")
    live.restore()
    assert records(live.store) == tree(live.saved / "store")


def test_a_fresh_controller_gets_everything(fresh):
    fresh.restore(overwrite=False)
    assert records(fresh.store) == tree(fresh.saved / "store")
    assert tree(fresh.state) == tree(fresh.saved / "state")
    assert tree(fresh.places.reports) == tree(fresh.saved / "reports")
    assert fresh.history == (fresh.saved / "accounting.sql").read_bytes()


def test_shared_state_that_outlived_the_controller_is_kept(fresh):
    fresh.write(fresh.state / "job_state", slurm_data.STATE_HEADER + b"newer jobs")
    fresh.write(fresh.state / "node_state", slurm_data.STATE_HEADER)
    fresh.restore()
    assert fresh.has_newer_queue


@pytest.mark.parametrize("jobs", [2, None])
def test_a_sound_controller_that_may_have_jobs_does_not_go_back(live, jobs):
    live.jobs = jobs
    assert "add restore_queue=backup" in " ".join(live.restore().lines)
    assert (live.has_newer_queue, live.history, live.stops) == (True, b"newer history", 0)


@pytest.mark.parametrize(("jobs", "queue"), [(0, "auto"), (2, "backup"), (None, "backup")])
def test_going_back_keeps_what_it_replaces(live, jobs, queue):
    live.jobs = jobs
    live.restore(queue=queue)
    assert tree(live.state) == tree(live.saved / "state")
    assert live.history == (live.saved / "accounting.sql").read_bytes()
    assert [path.read_bytes() for path in live.places.set_aside.glob("*/accounting.sql")] == [b"newer history"]
    assert next(live.places.set_aside.glob("*/state/job_state")).read_bytes().endswith(b"newer jobs")
    assert len(list(live.places.backups.glob("lab-*.tar.gz"))) == 1


def test_a_job_that_arrives_during_the_safety_backup_is_not_lost(live, monkeypatch):
    live.jobs = 0
    monkeypatch.setattr(slurm_data, "dump_history", lambda path: (path.write_text("x"), setattr(live, "jobs", 1)))
    live.restore()
    assert (live.has_newer_queue, live.stops) == (True, 0)


def test_a_controller_with_a_cluster_needs_overwrite_and_check_mode_changes_nothing(live):
    before = tree(live.root)
    with pytest.raises(Refusal, match="set restore_overwrite"):
        live.stage(overwrite=False)
    live.stage(check_mode=True, queue="backup")
    assert (tree(live.root), live.stops) == (before, 0)


def test_a_lost_queue_comes_from_the_backup_and_the_history_stays(live):
    live.jobs = None
    (live.state / "job_state").write_bytes(b"garbage")
    live.restore()
    assert (tree(live.state), live.history) == (tree(live.saved / "state"), b"newer history")
    assert next(live.places.set_aside.glob("*/state/job_state")).read_bytes() == b"garbage"


def test_slurms_previous_copy_of_the_queue_outranks_the_backup(live):
    live.jobs = None
    (live.state / "job_state").rename(live.state / "job_state.old")
    live.restore()
    assert live.has_newer_queue


@pytest.mark.parametrize(("history", "wish"), [(None, "auto"), (b"corrupt", "backup")])
def test_a_lost_history_comes_from_the_backup_and_the_queue_stays(live, history, wish):
    live.history, live.database_answers = history, False
    live.restore(history=wish)
    assert (live.has_newer_queue, live.history) == (True, (live.saved / "accounting.sql").read_bytes())


def test_an_interrupted_load_is_not_taken_for_a_history_to_keep(live, monkeypatch):
    def interrupt(_):
        live.history = b"half"
        raise Refusal("interrupted")

    with monkeypatch.context() as patch, pytest.raises(Refusal, match="interrupted"):
        patch.setattr(slurm_data, "load_history", interrupt)
        live.restore(history="backup")
    live.restore(overwrite=False)
    assert (live.has_newer_queue, live.history) == (True, (live.saved / "accounting.sql").read_bytes())


def test_a_slurm_that_was_started_in_mid_restore_keeps_its_jobs(live):
    live.stage(queue="backup")
    live.jobs = 3
    with pytest.raises(Refusal, match="restore again"):
        finishing.finish(live.places, STATE)
    live.restore()
    assert live.has_newer_queue


def test_a_restore_that_the_release_left_unfinished_is_finished(fresh):
    shutil.copytree(fresh.saved / "store", fresh.store)
    shutil.copytree(fresh.saved, fresh.store / "restoring", ignore=shutil.ignore_patterns("store", "reports"))
    finishing.finish(fresh.places, STATE)
    assert (tree(fresh.state), records(fresh.store)) == (tree(fresh.saved / "state"), tree(fresh.saved / "store"))


def rename_node(host, old, new):
    """As if one node had been removed and another added since the backup."""
    for path in [*host.store.glob("*/*.*"), *host.places.slurm_conf.glob("*.conf")]:
        if path.suffix in (".conf", ".json"):
            text = path.read_text().replace(old, new)
            path.unlink()
            path.with_name(path.name.replace(old, new)).write_text(text)


def test_nodes_that_were_added_or_removed_since_the_backup_stay_so(live):
    rename_node(live, "gpu02", "gpu03")
    (live.store / "cluster.json").write_text("")
    assert live.restore().unrecorded == {}
    assert list(Store(live.store).nodes()) == ["ctl", "gpu01", "gpu03", "login"]


def test_without_a_store_nodes_that_are_new_or_changed_are_discovered_again(live):
    rename_node(live, "gpu02", "gpu03")
    conf = live.places.slurm_conf / "slurm.conf"
    conf.write_text(conf.read_text().replace("RealMemory=22784", "RealMemory=20000", 1))
    shutil.rmtree(live.store)
    assert list(live.restore().unrecorded) == ["gpu01", "gpu03"]
    assert list(Store(live.store).nodes()) == ["ctl", "login"]


def test_ids_that_were_given_out_since_the_backup_come_from_the_spare_record(live):
    newer = Store(live.store).cluster() | {"user_ids": {"newcomer": [20001, 20001]}}
    live.write(live.places.spare_cluster_record, json.dumps(newer).encode())
    (live.store / "cluster.json").unlink()
    live.restore()
    assert Store(live.store).cluster() == newer


@pytest.mark.parametrize("queue", ["auto", "backup"])
@pytest.mark.parametrize("stored", [NEW_KEY, b"", NEW_KEY[:64]])
def test_a_key_that_was_rotated_since_the_backup_stays(live, stored, queue):
    live.write(live.store / "secrets/munge.key", stored)
    live.write(live.places.munge_key, NEW_KEY)
    live.restore(queue=queue)
    assert Store(live.store).munge_key() == live.places.munge_key.read_bytes() == NEW_KEY
    assert (live.store / "secrets/retired-keys").read_text() == hashlib.sha256(live.key).hexdigest() + "\n"


def test_a_fresh_controller_gets_the_key_that_most_nodes_of_its_cluster_have(fresh):
    stranger = fresh.answer(b"s" * 128).replace(fresh.id, "other")
    fresh.restore([fresh.answer(fresh.key), *[fresh.answer(NEW_KEY)] * 2, *[stranger] * 3, fresh.id])
    assert Store(fresh.store).munge_key() == NEW_KEY


def test_the_nodes_outvote_a_cut_key_on_the_controller(live):
    live.write(live.places.munge_key, live.key[:64])
    live.restore([live.answer(live.key)])
    assert Store(live.store).munge_key() == live.places.munge_key.read_bytes() == live.key


def test_an_unfinished_rotation_can_still_be_finished(live):
    live.write(live.store / "secrets/munge.key.new", NEW_KEY)
    live.restore([live.answer(NEW_KEY)] * 3)
    assert tree(live.store / "secrets") == {"munge.key": live.key, "munge.key.new": NEW_KEY}


def test_a_retired_key_never_comes_back(live):
    live.write(live.store / "secrets/retired-keys", hashlib.sha256(live.key).hexdigest().encode())
    for path in (live.store / "secrets/munge.key", live.places.munge_key):
        path.unlink()
    with pytest.raises(Refusal, match="retired"):
        live.stage()


@pytest.mark.parametrize("jobs", [2, None])
def test_a_backup_of_another_cluster_replaces_a_busy_one_only_when_told_to(live, jobs):
    Store(live.store).save_cluster(Store(live.store).cluster() | {"id": "0" * 36})
    live.write(live.places.cluster_id, b"0" * 36)
    for path in (live.store / "secrets/munge.key", live.places.munge_key):
        live.write(path, NEW_KEY)
    live.jobs, before = jobs, tree(live.root)
    for queue in ("auto", "keep"):
        with pytest.raises(Refusal, match="another cluster"):
            live.stage(queue=queue)
    assert tree(live.root) == before
    live.restore(queue="backup")
    assert (live.places.cluster_id.read_text().strip(), live.places.munge_key.read_bytes()) == (live.id, live.key)


def test_when_nothing_says_whose_queue_it_is_the_operator_must(live):
    shutil.rmtree(live.store)
    live.places.cluster_id.unlink()
    live.write(live.places.munge_key, NEW_KEY)
    with pytest.raises(Refusal, match="restore_queue=keep"):
        live.stage()
    live.restore(queue="keep")
    assert (live.has_newer_queue, Store(live.store).munge_key()) == (True, NEW_KEY)


@pytest.mark.parametrize("kept", [0, 100, -500, -4])
def test_a_cut_archive_changes_nothing(live, tmp_path, kept):
    (tmp_path / "cut").write_bytes(BACKUP.read_bytes()[:kept])
    before = tree(live.root)
    with pytest.raises(Refusal, match="no whole Railyard backup"):
        live.stage(source=tmp_path / "cut", queue="backup")
    assert (tree(live.root), live.stops) == (before, 0)


@pytest.mark.parametrize("name", ["cluster.json", "secrets/munge.key", "slurm/slurm.conf"])
def test_a_backup_that_the_release_took_of_a_damaged_store_is_refused(fresh, tmp_path, name):
    (fresh.saved / "store" / name).write_bytes(b"")
    (fresh.saved / archive.MANIFEST).unlink()
    archive.pack(fresh.saved, {"cluster": "lab", "time": "", "slurm": "24.11.5"}, tmp_path / "damaged")
    with pytest.raises(Refusal, match="damaged"):
        fresh.stage(source=tmp_path / "damaged")
    assert tree(fresh.root) == {}


def test_a_backup_of_a_newer_slurm_stops_nothing(live, monkeypatch):
    monkeypatch.setattr(slurm_data, "installed_version", lambda: "23.11.4")
    with pytest.raises(Refusal, match="cannot go back"):
        live.stage(queue="backup")
    assert live.stops == 0


@given(
    st.builds(Situation, was_going_back=st.just(False), has_queue=st.just(True), jobs=st.sampled_from([None, 1, 9])),
    st.builds(Wishes, st.booleans(), st.sampled_from(["auto", "keep"]), st.sampled_from(decision.CHOICES)),
)
def test_a_queue_that_may_have_jobs_never_goes_back_unasked(situation, wishes):
    try:
        assert not decision.goes_back(situation, wishes)
    except Refusal as refusal:
        assert "set restore_" in str(refusal)
