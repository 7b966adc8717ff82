"""slurmctld's drop-in follows the configuration that is in force."""

import pytest

from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import unit_file


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "railyard.conf"
    path.write_text("old")
    return path


@pytest.fixture
def read_by_systemd(path, monkeypatch):
    texts = []
    monkeypatch.setattr(unit_file, "reload_definitions", lambda: texts.append(path.read_text()))
    return texts


def test_a_current_file_is_left_alone(path):
    assert unit_file.if_outdated(str(path), "old") is None


def test_an_accepted_file_stays(path, read_by_systemd):
    with unit_file.if_outdated(str(path), "new").on_trial():
        assert read_by_systemd == ["new"]
    assert path.read_text() == "new"


def test_the_old_file_is_back_after_a_rejection(path, read_by_systemd):
    with pytest.raises(Refusal), unit_file.if_outdated(str(path), "new").on_trial():
        raise Refusal("slurmctld does not answer")
    assert read_by_systemd == ["new", "old"]
