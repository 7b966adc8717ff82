"""What the controller has stored, when it is empty, cut, missing or of the wrong shape."""

import json
import sys
from pathlib import Path

import pytest
from builders import controller, gpu_nodes, host, memory, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import disk, module
from plugins.module_utils import store as store_module
from plugins.module_utils.errors import Refusal
from plugins.module_utils.munge import rotation
from plugins.module_utils.slurm import config, last_good
from plugins.module_utils.store import Store
from plugins.modules import plan as plan_module
from plugins.plugin_utils.planning import stored_state
from plugins.plugin_utils.planning.inputs import Inputs

KEY, OTHER_KEY = bytes(range(128)), bytes(range(1, 129))
EARLIER = plan([controller(), *gpu_nodes(2)])
NODES = {node["name"]: node for node in EARLIER["nodes"]}
FILES = config.render(NODES, EARLIER["slurm"])
MEMBER = {"cluster_id": "ours"}


@pytest.fixture
def store(tmp_path, monkeypatch):
    for owner in (store_module, plan_module):
        monkeypatch.setattr(owner, "LIVE_MUNGE_KEY", tmp_path / "live.key")
    monkeypatch.setattr(last_good, "DIRECTORY", tmp_path / "store/slurm")
    monkeypatch.setattr(last_good, "CHECKSUMS", tmp_path / "store/slurm.sha256.json")
    (tmp_path / "live.key").write_bytes(KEY)
    (tmp_path / "etc").mkdir()
    store = Store(tmp_path / "store")
    with store.locked():
        store.save_munge_key(KEY)
    for node in NODES.values():
        store.save_node(node)
    last_good.save(tmp_path / "etc", FILES)
    return store


@pytest.mark.parametrize("key", [b"", KEY[:31], KEY * 9])
def test_a_key_of_the_wrong_length_is_never_handed_out(store, key):
    store.munge_key_file.write_bytes(key)
    with pytest.raises(Refusal, match=r"damaged.*`install -D -m 600 \S+live.key"):
        store.munge_key()


@pytest.mark.parametrize("key", [KEY[:64], KEY + b"\n", OTHER_KEY])
def test_a_stored_key_must_be_the_one_in_use(store, key):
    with pytest.raises(Refusal, match="differ"):
        plan_module.check_against_live_key(store, key)


@pytest.mark.parametrize(
    "changes", [{"definition": []}, {"name": "gpu01"}, {"machine": {}}, {"address": None}, {"format": "1"}]
)
def test_a_record_of_the_wrong_shape_is_damaged_and_the_others_are_not(store, changes):
    (store.directory / "nodes/gpu02.json").write_text(json.dumps(NODES["gpu02"] | changes))
    sound, damaged = store.sound_and_damaged_nodes()
    assert (sorted(sound), list(damaged)) == (["ctl", "gpu01"], ["gpu02"])


def test_a_lost_record_stops_a_run_that_cannot_write_it_again():
    remembered = memory(EARLIER)
    del remembered.nodes["gpu02"]
    remembered.lost_records = ["gpu02"]
    first, second = gpu_nodes(2, state=MEMBER)
    (problem,) = plan([first], remembered, outside=[controller(), second])["problems"]
    assert "Run site.yml with gpu02 included" in problem
    assert plan([second], remembered, outside=[controller(), first])["problems"] == []


@pytest.mark.parametrize("machine", [{}, {"machine_id": "cloned"}])
def test_two_nodes_cannot_swap_names(machine):
    remembered = memory(plan([controller(), *gpu_nodes(2, machine=machine)]))
    swapped = [
        host(name, number, machine=machine, state=MEMBER | {"hostname": was})
        for name, number, was in (("gpu01", 12, "gpu02"), ("gpu02", 11, "gpu01"))
    ]
    problems = " ".join(plan(swapped, remembered, outside=[controller()]).get("problems"))
    assert "gpu01: It is the machine that the cluster knows as gpu02" in problems


@pytest.mark.parametrize(
    ("number", "found", "expected"),
    [(11, None, "ours"), (11, "ou", "ours"), (11, "theirs", "theirs"), (50, None, None)],
)
def test_only_a_recorded_machine_is_recognised_without_the_clusters_id(number, found, expected):
    node = host("gpu01", number, state={"cluster_id": found})
    stored_state.recognise_members(Inputs({}, {}, [node], {}, None), memory(EARLIER))
    assert node.status["cluster_id"] == expected


@pytest.mark.parametrize("name", ["slurm.conf", "gres.conf", "railyard-hosts.conf"])
@pytest.mark.parametrize("keep", [None, 0, 0.5, 0.99])
def test_a_damaged_last_good_configuration_counts_as_none(store, name, keep):
    assert (last_good.read(), last_good.host_names(FILES)) == (FILES, ["ctl", "gpu01", "gpu02"])
    path = last_good.DIRECTORY / name
    path.unlink() if keep is None else path.write_text(FILES[name][: int(len(FILES[name]) * keep)])
    assert last_good.read() == {}


def test_a_copy_from_before_the_checksums_is_read_and_gets_them(store):
    last_good.CHECKSUMS.unlink()
    (last_good.DIRECTORY / "operators-own.conf").write_text("Key=1\n")
    assert (last_good.read(), last_good.is_copy_of(FILES)) == (FILES, False)


@given(st.integers(0, len(FILES["slurm.conf"]) - 1))
def test_a_slurm_conf_that_was_cut_does_not_look_whole(length):
    assert not last_good.looks_whole(FILES["slurm.conf"][:length])


def test_a_build_that_was_cut_is_built_again(store):
    library = Path(sys.executable).resolve().read_bytes()
    for data, expected in ((library, library), (library[:-1], None), (b"", None)):
        store.save_build("pyxis", data)
        assert store.build("pyxis") == expected


def test_an_open_store_is_noticed(store):
    assert store.exposed() == {}
    store.directory.chmod(0o755)
    store.munge_key_file.chmod(0o644)
    assert store.exposed() == {store.directory: 0o700, store.munge_key_file: 0o600}


def test_a_full_disk_is_named_and_leaves_no_draft(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(disk.os, "fsync", full)
    with pytest.raises(OSError) as caught:
        store_module.write_atomically(tmp_path / "record", b"data")
    assert list(tmp_path.iterdir()) == []
    assert module.explain(caught.value).startswith(f"The disk of {tmp_path}/record is full. Free some space")


def test_a_new_key_is_neither_the_one_in_use_nor_a_retired_one(store):
    assert len({rotation.choose_key(store, None), rotation.choose_key(store, None), KEY}) == 3
    with pytest.raises(Refusal, match="in use"):
        rotation.choose_key(store, KEY)
    store.retired_keys_file.write_text(rotation._digest(OTHER_KEY) + "\n")
    with pytest.raises(Refusal, match="retired"):
        rotation.choose_key(store, OTHER_KEY)


def test_a_switch_that_was_cut_off_goes_on_with_its_own_key(store):
    store.new_munge_key_file.write_bytes(KEY)
    assert rotation.choose_key(store, None) == KEY


@pytest.mark.parametrize(
    ("ready", "in_use", "obstacle"),
    [
        (["ctl", "gpu01"], ["gpu01"], None),
        (["ctl", "gpu01"], ["gpu02"], "gpu02 did not get the new key, and has jobs"),
        (["gpu01", "gpu02"], [], "the controller ctl did not get the new key"),
        (["ctl"], [], "2 of 2 nodes did not get the new key"),
    ],
)
def test_what_stops_a_switch(ready, in_use, obstacle):
    assert rotation.obstacles(NODES, ready, in_use) == ([obstacle] if obstacle else [])
