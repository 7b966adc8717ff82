"""Kubernetes's keys in the store, and its part of a backup. etcd is mocked."""

import json
import shutil
from pathlib import Path

import pytest
from backup_controller import DAMAGE, Controller, tree

from plugins.module_utils.backup import archive
from plugins.module_utils.errors import Refusal
from plugins.module_utils.kubernetes import etcd, places, settings
from plugins.module_utils.kubernetes.authority import Authority

WITHOUT_SLURM = Path(__file__).parent / "stored/format-2/backup.tar.gz"
SNAPSHOT = b"a snapshot of etcd"


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    def save_snapshot(member, target):
        target.parent.mkdir()
        target.write_bytes(SNAPSHOT)

    monkeypatch.setattr(places, "ACCESS", tmp_path / "access.json")
    monkeypatch.setattr(etcd, "first_with_quorum", lambda members: members[0])
    monkeypatch.setattr(etcd, "save_snapshot", save_snapshot)
    return Controller(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("store"))
    authority.create()
    return authority.directory


@pytest.fixture
def live(fresh, keys):
    shutil.copytree(keys, fresh.build().store / "kubernetes")
    places.ACCESS.write_text(json.dumps({"format": 1, "servers": ["192.0.2.4"], "with_slurm": True}))
    return fresh


def test_beside_slurm_a_backup_keeps_format_1_and_gains_the_snapshot(live, tmp_path):
    manifest = archive.unpack(live.back_up(), tmp_path / "found")
    assert manifest["format"] == 1
    assert (tmp_path / "found" / archive.SNAPSHOT).read_bytes() == SNAPSHOT
    assert tree(tmp_path / "found/store/kubernetes") == tree(live.store / "kubernetes")


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize("name", ["cluster.json", "pki/ca.key"])
def test_damaged_keys_are_not_used_or_backed_up_and_a_restore_mends_them(live, keys, name, kind):
    backup = live.back_up()
    DAMAGE[kind](live.store / "kubernetes" / name)
    for use in (Authority(live.store).summary, live.back_up):
        with pytest.raises(Refusal, match=name):
            use()
    live.restore(source=backup)
    assert tree(live.store / "kubernetes") == tree(keys)
    assert live.has_newer_queue


def test_a_lost_control_plane_leaves_a_sound_controller_alone(live):
    backup, before = live.back_up(), tree(live.store)
    assert live.stage(source=backup, overwrite=False, kubernetes_is_lost=True).lines == [
        "The controller is left as it is."
    ]
    assert tree(live.store) == before
    with pytest.raises(Refusal, match="this backup has none for it"):
        live.stage(kubernetes_is_lost=True)


def test_a_stored_backup_of_format_2_opens_whole(fresh, tmp_path):
    assert archive.unpack(WITHOUT_SLURM, tmp_path / "found")["format"] == 2
    fresh.stage(source=WITHOUT_SLURM, overwrite=False, kubernetes_is_lost=True)
    assert tree(tmp_path / "found/store").items() <= tree(fresh.store).items()
    assert Authority(fresh.store).summary()["is_created"]


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 2, "servers": [], "with_slurm": true}'])
def test_damaged_or_newer_settings_are_refused(fresh, text):
    places.ACCESS.write_text(text)
    with pytest.raises(Refusal, match=r"damaged|newer Railyard"):
        settings.access()
