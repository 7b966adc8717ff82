"""What release 0.1.0 stored still opens. Its code wrote the files in stored/format-1: never edit them.

lab-backup.tar.gz and acceptance.json come from a lab that no longer exists. The driver and upgrade records were
written with apt and the kernel mocked. The samples of records and of a health history are opened in
test_host_files.py and test_health.py.
"""

import json
import shutil
from pathlib import Path

import pytest

from plugins.module_utils.acceptance import page, run
from plugins.module_utils.backup import archive
from plugins.module_utils.records import DriverChoice
from plugins.module_utils.store import Store, read_record
from plugins.module_utils.upgrade import node

STORED = Path(__file__).parent / "stored/format-1"


def test_a_backup_opens_with_its_records_and_secrets(tmp_path):
    manifest = archive.unpack(STORED / "lab-backup.tar.gz", tmp_path)
    store = Store(tmp_path / "store")
    assert (manifest["cluster"], manifest["slurm"]) == ("lab", "24.11.5")
    assert store.cluster()["user_ids"] == {"researcher": [20000, 20000]}
    assert list(store.nodes()) == ["ctl", "gpu01", "gpu02", "login"]
    assert store.nodes()["gpu02"]["definition"]["Gres"] == "gpu:h100:8"
    assert store.munge_key() == (tmp_path / "store/secrets/munge.key").read_bytes()
    assert store.build("pyxis-0.24.0-slurm-24.11-debian13-x86_64").startswith(b"\x7fELF")


def test_an_acceptance_report_gives_its_headline_and_its_page():
    report = json.loads((STORED / "acceptance.json").read_text())
    assert run.headline(report).startswith("Acceptance test of 2026-12-25T20:47:49Z: incomplete. 2 of 2 nodes tested")
    assert "accept_skip names it" in page.render(report)


@pytest.mark.parametrize(
    ("name", "branch", "unfinished"), [("nvidia-driver.json", 580, False), ("nvidia-driver-upgrading.json", 595, True)]
)
def test_a_driver_record_opens(name, branch, unfinished):
    choice = read_record(STORED / name, DriverChoice)
    assert (choice["branch"], choice["installing"], choice["upgrading"]) == (branch, unfinished, unfinished)


def test_an_upgrade_record_still_knows_the_way_back(monkeypatch, tmp_path):
    monkeypatch.setattr(node, "PROGRESS", Path(shutil.copy(STORED / "upgrade-progress.json", tmp_path)))
    progress = node.progress()
    assert progress["previous"]["driver"]["version"] == "580.178.04"
    assert (progress["change"]["driver"]["branch"], progress["finished"]) == (595, False)
