import subprocess
import sys
from pathlib import Path

import pytest

from railyard import cli
from railyard.errors import RailyardError
from railyard.lab import network

RAILYARD = str(Path(sys.executable).with_name("railyard"))


def test_init_writes_an_inventory_and_never_overwrites_one(tmp_path, capsys):
    assert cli.main(["init", str(tmp_path / "site")]) == 0
    (tmp_path / "site/hosts.yml").write_text("mine")
    assert cli.main(["init", str(tmp_path / "site")]) == 1
    assert (tmp_path / "site/hosts.yml").read_text() == "mine"
    assert "Choose another directory" in capsys.readouterr().err


def test_the_unedited_starter_names_no_host_and_says_what_it_lacks(tmp_path):
    cli.main(["init", str(tmp_path)])
    done = subprocess.run(
        [RAILYARD, "run", "preflight", "-i", "hosts.yml"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "no host in the group gpu_nodes" in done.stdout


def test_run_passes_options_on(tmp_path):
    (tmp_path / "p.yml").write_text("- {hosts: localhost, gather_facts: false, tasks: [{debug: {msg: '{{ word }}'}}]}")
    command = [RAILYARD, "run", "p.yml", "-i", "localhost,", "-c", "local", "-e", "word='a b'"]
    assert "\n    a b\nDone after" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "sight", "-i", "a,"], "Choose accept, adopt, backup, destroy"),
        (["run", "site", "-i", "/absent"], "does not exist"),
        (["run", "site", "-i", "a,", "-K"], "asks a question"),
        (["lab", "up", "--nodes", "0"], "Choose 1 to"),
        (["lab", "inventory"], "There is no lab"),
    ],
)
def test_mistakes_name_their_fix(words, cause, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert cli.main(words) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_lab_avoids_networks_that_the_machine_uses():
    assert network.free_subnet(["default", "10.213.0.0/23", "10.213.2.7"]) == "10.213.3.0/24"
    with pytest.raises(RailyardError):
        network.free_subnet(["10.213.0.0/16"])
