"""The munge key and Pyxis are left alone only where discovery finds them wholly in force."""

import grp
import hashlib
import os
import pwd
from types import SimpleNamespace

import pytest
import recorded_run
from builders import host, memory, plan

from plugins.module_utils import programs
from plugins.module_utils.munge import keys
from plugins.module_utils.programs import Outcome
from plugins.module_utils.slurm import pyxis

ONE_HOST = ["slurm_controller", "gpu_nodes"]
KEY = b"k" * 32
IN_FORCE = {"version": "0.24.0", "system": "debian13", "runtime_path": "/var/lib/enroot/pyxis"}


def test_a_key_counts_only_with_munges_owner_and_mode(tmp_path, monkeypatch):
    key, owner = tmp_path / "munge.key", SimpleNamespace(pw_uid=os.getuid(), gr_gid=os.getgid())
    monkeypatch.setattr(keys, "LIVE_MUNGE_KEY", key)
    monkeypatch.setattr(pwd, "getpwnam", lambda _: owner)
    monkeypatch.setattr(grp, "getgrnam", lambda _: owner)
    assert keys.installed_digest() is None
    key.write_bytes(KEY)
    key.chmod(0o644)
    assert keys.installed_digest() is None
    key.chmod(0o400)
    assert keys.installed_digest() == hashlib.sha256(KEY).hexdigest()
    owner.pw_uid += 1
    assert keys.installed_digest() is None


@pytest.mark.parametrize(("digest", "is_sent"), [("of the key", False), ("of another", True), (None, True)])
def test_the_key_goes_only_to_a_host_that_lacks_it(tmp_path, digest, is_sent):
    hosts = [host("box", 11, ONE_HOST, stack={"munge_key_digest": digest})]
    run = recorded_run.run(tmp_path, "site.yml", hosts, "--tags", "slurm", stored=memory())
    assert run.status == 0, run.text
    assert ("/etc/munge/munge.key" in run.files("box"), "/etc/railyard/cluster-id" in run.files("box")) == (
        is_sent,
        True,
    )


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A node on which `turn_on` has run."""
    state = SimpleNamespace(slurm="24.11.5-4", srun=Outcome(0, "--container-image", ""), is_outdated=False)
    slurmd = SimpleNamespace(active=True, runs_on_older=lambda _: state.is_outdated)
    monkeypatch.setattr(pyxis, "HOST_PLUGSTACK", tmp_path / "plugstack.conf")
    monkeypatch.setattr(pyxis, "Unit", lambda _: slurmd)
    monkeypatch.setattr(pyxis, "installed_versions", lambda _: {"slurm-client": state.slurm})
    monkeypatch.setattr(programs, "run", lambda *_: state.srun)
    plugin = pyxis.BUILDS / pyxis.build_name("0.24.0", "debian13") / pyxis.PLUGIN
    pyxis.turn_on(plugin, IN_FORCE["runtime_path"], pyxis.Changes(), check_mode=False)
    return state


@pytest.mark.parametrize(
    "change",
    [
        {"slurm": "26.05.5-1"},
        {"slurm": ""},
        {"is_outdated": True},
        {"srun": Outcome(1, "", "Incompatible Slurm plugin version")},
        {"srun": Outcome(programs.TIMED_OUT, "", "")},
    ],
)
def test_pyxis_is_in_force_only_while_this_slurm_has_loaded_it(node, change):
    assert pyxis.in_force() == IN_FORCE
    vars(node).update(change)
    assert pyxis.in_force() is None


def test_an_edited_damaged_or_missing_plugstack_is_not_in_force(node):
    written = pyxis.HOST_PLUGSTACK.read_bytes()
    for text in (written.replace(b"optional", b"required"), written + b"required /other.so\n", b"\xff" + written, b""):
        pyxis.HOST_PLUGSTACK.write_bytes(text)
        assert pyxis.in_force() is None
    pyxis.HOST_PLUGSTACK.unlink()
    assert pyxis.in_force() is None


@pytest.mark.parametrize(
    ("found", "is_in_force"),
    [(IN_FORCE, True), (None, False), *((IN_FORCE | {key: "other"}, False) for key in IN_FORCE)],
)
def test_the_plan_wants_the_same_pyxis_that_was_found(found, is_in_force):
    planned = plan([host("box", 11, ONE_HOST, stack={"pyxis": found}, enroot_enabled=True)])
    assert planned["host_plans"]["box"]["pyxis"]["is_in_force"] == is_in_force
