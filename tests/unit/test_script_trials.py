"""The real runner of prologs, on scripts that are on trial."""

import subprocess
from pathlib import Path

import pytest

from plugins.module_utils.host import script_trials
from plugins.plugin_utils.planning import scripts

RUNNER = Path(__file__).parents[2] / "roles/slurm/files/run-scripts.sh"


class Node:
    def __init__(self, root):
        self.root, self.runner = root, root / "prolog"
        text = RUNNER.read_text().replace("/etc/railyard/scripts", str(script_trials.SCRIPTS))
        text = text.replace("/var/lib/railyard-script-trials", str(script_trials.TRIALS)).replace("logger ", ": ")
        self.runner.write_text(text)

    def install(self, line):
        script = {"name": "a", "content": f"#!/bin/sh\n{line}\n", "secret": False}
        deployment = scripts.deployment({"prolog": [script]}, 0)
        if script_trials.is_changing("prolog", deployment["digests"]["prolog"]):
            script_trials.begin("prolog")
        path = Path(deployment["files"][0]["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(script["content"])
        path.chmod(0o750)

    def job(self, uid=1000):
        environment = {"SLURM_JOB_UID": str(uid), "SLURM_JOB_ID": "7"}
        ran = subprocess.run(["sh", self.runner], env=environment, cwd=self.root, capture_output=True, text=True)
        return ran.returncode, ran.stdout.strip()


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setattr(script_trials, "SCRIPTS", tmp_path / "scripts")
    monkeypatch.setattr(script_trials, "TRIALS", tmp_path / "trials")
    node = Node(tmp_path)
    node.install("[ ! -e sick ] && echo old")
    return node


def test_one_typo_after_another_falls_back_on_the_last_scripts_that_worked(node):
    for typo in ("ehco new", "ecoh new"):
        node.install(typo)
        assert node.job() == (0, "old")
        assert "failed for job 7 with status 127" in script_trials.failure("prolog")
    node.install("echo new")
    assert (node.job(), script_trials.failure("prolog")) == ((0, "new"), None)


def test_a_sick_node_fails_the_old_scripts_too_and_is_drained(node):
    node.install("[ ! -e sick ] && echo new")
    (node.root / "sick").touch()
    assert (node.job(), script_trials.failure("prolog")) == ((1, ""), None)


def test_only_a_users_job_ends_the_trial(node):
    node.install("[ ! -e strict ]")
    assert node.job(uid=0)[0] == 0
    assert script_trials.is_on_trial("prolog")
    assert node.job()[0] == 0
    node.install("[ ! -e strict ]")
    (node.root / "strict").touch()
    assert node.job()[0] == 1
