"""railyard.gpu.ensure and the plays' host patterns, through the real Ansible on this machine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import systemd
from plugins.module_utils.host.modes import read_mode

ROOT = Path(__file__).parents[2]
OWN = {"owner": str(os.getuid()), "group": str(os.getgid())}
# Keeps what the module would send to the journal or to syslog.
SPY = """
import sys, types
def keep(*words, **fields):
    open({log!r}, "a").write(repr((words, fields)))
sys.modules["systemd"] = None
sys.modules["syslog"] = types.SimpleNamespace(syslog=keep, openlog=keep, LOG_USER=8, LOG_INFO=6)
"""


def ansible_playbook(*words):
    command = [str(Path(sys.executable).with_name("ansible-playbook")), *map(str, words)]
    return subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


@pytest.fixture
def ensure(tmp_path):
    def run(*files):
        (tmp_path / "sitecustomize.py").write_text(SPY.format(log=str(tmp_path / "logged")))
        tasks = [{"ansible.builtin.ping": {"data": "spied-on"}}, {"railyard.gpu.ensure": {"files": list(files)}}]
        play = {"hosts": "localhost", "gather_facts": False, "environment": {"PYTHONPATH": str(tmp_path)}}
        (tmp_path / "play.yml").write_text(yaml.safe_dump([play | {"tasks": tasks}]))
        return ansible_playbook("-vvv", "--diff", tmp_path / "play.yml")

    return run


def test_a_secret_with_a_line_break_is_not_logged_and_gets_an_unquoted_mode(ensure, tmp_path):
    (tmp_path / "old/below").mkdir(parents=True)
    secret = {"path": str(tmp_path / "key"), "secret_content": "first\nhunter2\n", "mode": 0o640, **OWN}
    run = ensure(secret, {"path": str(tmp_path / "old"), "state": "absent"})
    logged = (tmp_path / "logged").read_text()
    assert "spied-on" in logged
    assert "hunter2" not in logged + run.stdout + run.stderr
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o640
    assert not (tmp_path / "old").exists()


def test_the_content_that_is_replaced_can_be_kept_out_of_the_diff(ensure, tmp_path):
    for name in ("shown", "hidden"):
        (tmp_path / name).write_text(f"password of {name}\n")
    entry = {"content": "new\n", **OWN}
    run = ensure(
        entry | {"path": str(tmp_path / "shown")}, entry | {"path": str(tmp_path / "hidden"), "show_diff": False}
    )
    assert ["password of shown" in run.stdout, "password of hidden" in run.stdout] == [True, False]
    assert (tmp_path / "hidden").read_text() == "new\n"


def test_a_mode_that_is_not_clear_is_refused_before_anything_is_written(ensure, tmp_path):
    files = [{"path": str(tmp_path / mode), "content": "", "mode": mode, **OWN} for mode in ("0600", "u=rw")]
    assert "Write it in octal and in quotes" in " ".join(ensure(*files).stdout.split())
    assert not (tmp_path / "0600").exists()


@pytest.mark.parametrize("digits", ["400", "440", "600", "640", "644", "700", "750", "755", "1777", "2775"])
def test_a_common_mode_means_the_same_however_it_is_written(digits):
    written = [f'"0{digits}"', f"0{digits}", digits]
    assert [read_mode(yaml.safe_load(text)) for text in written] == [int(digits, 8)] * 3


@given(st.lists(st.sampled_from([7, 5, 4, 0]), min_size=3, max_size=3).map(sorted).filter(any))
def test_an_unquoted_mode_is_read_rightly_or_refused(rights):
    digits = "".join(map(str, reversed(rights)))
    for text in (digits, f"0{digits}"):
        try:
            assert read_mode(yaml.safe_load(text)) == int(digits, 8)
        except Refusal as error:
            assert "quotes" in str(error)


def test_a_removed_file_still_counts_as_a_change(tmp_path, monkeypatch):
    monkeypatch.setattr(systemd, "REMOVALS", tmp_path / "removed")
    assert systemd.newest_change([str(tmp_path / "gone")]) == 0
    systemd.note_removal(tmp_path / "gone")
    assert systemd.newest_change([str(tmp_path / "gone")]) > 0


def test_a_host_that_is_named_like_a_group_is_left_alone(tmp_path):
    groups = {"slurm_controller": {"hosts": {"ctl": {}}}, "gpu_nodes": {"hosts": {"gpu01": {}, "gpu02": {}}}}
    inventory = {"all": {"hosts": {"monitoring": {}, "gpu_nodes": {}, "cpu_nodes": {}}, "children": groups}}
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    playbooks = [f"playbooks/{name}.yml" for name in ("site", "preflight", "upgrade", "accept", "status")]
    listed = ansible_playbook("-i", tmp_path / "hosts.json", "--list-hosts", *playbooks).stdout
    assert {line.strip() for line in listed.splitlines() if line.startswith(" " * 6)} == {
        "ctl",
        "gpu01",
        "gpu02",
        "localhost",
    }
