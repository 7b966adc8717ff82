import json
import sys
import threading
from pathlib import Path

import pytest
from builders import controller, gpu_nodes, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import hosts_file, systemd
from plugins.module_utils.slurm import config
from plugins.module_utils.store import Store
from plugins.module_utils.text import BLOCK_END, with_block

TABLE = hosts_file.render_table([("192.0.2.11", ["gpu01.example.org", "gpu01"]), ("192.0.2.12", ["gpu02"])])
HOSTS_LINES = st.tuples(
    st.sampled_from(["127.0.1.1", "127.0.0.1", "::1", "192.0.2.11", "192.0.2.99", "#", ""]),
    st.lists(st.sampled_from(["localhost", "gpu01", "GPU01.cloud", "gpu02", "nas", "# note"]), max_size=3),
).map(lambda parts: " ".join([parts[0], *parts[1]]) if parts[0] else "")


@given(st.lists(HOSTS_LINES))
def test_cluster_names_resolve_to_their_address_alone_and_other_names_stay(lines):
    def pairs(text):
        rows = (line.partition("#")[0].split() for line in text.splitlines())
        return {(name, row[0]) for row in rows for name in row[1:]}

    before = "".join(f"{line}\n" for line in lines)
    after = hosts_file.merge(before, TABLE)
    assert {address for name, address in pairs(after) if name == "gpu01"} == {"192.0.2.11"}
    assert {pair for pair in pairs(before) if pair[0] in ("localhost", "nas")} <= pairs(after)
    assert hosts_file.merge(after, TABLE) == after


@given(st.text(), st.text("abc\n", min_size=1))
def test_a_block_comes_and_goes_without_touching_the_rest(text, block):
    once = with_block(text, block)
    assert with_block(once, block) == once
    assert with_block(once, "") == text


def test_a_block_that_lost_its_end_swallows_nothing():
    damaged = with_block("mine\n", "old").replace(BLOCK_END, "")
    assert "mine" in with_block(with_block(damaged, "new"), "newer")


@pytest.mark.parametrize(
    ("changed", "loaded", "outdated"),
    [(5.0, None, False), (15.0, None, True), (15.0, "15.0", False), (16.0, "15.0", True)],
)
def test_restarts_follow_from_state(changed, loaded, outdated):
    assert systemd.is_outdated(changed, 10.0, loaded) == outdated


def test_a_hung_or_missing_program_gives_an_answer():
    assert programs.run([sys.executable, "-c", "import time; time.sleep(600)"], 0.2).status == programs.TIMED_OUT
    assert programs.run(["no-such-program"]).status == programs.NOT_FOUND


def test_the_store_is_private_and_keeps_what_it_is_given(tmp_path):
    store = Store(tmp_path / "store")
    node = plan([controller(), *gpu_nodes(1)])["nodes"][1]
    with store.locked():
        store.save_node(node)
        store.save_munge_key(b"k" * 32)
    assert (store.nodes(), store.munge_key()) == ({"gpu01": node}, b"k" * 32)
    assert (store.directory.stat().st_mode | (store.directory / "secrets/munge.key").stat().st_mode) & 0o77 == 0


def test_format_1_still_opens():
    """The files under stored/ were written by a real run. Never edit them."""
    store = Store(Path(__file__).parent / "stored/format-1")
    files = config.render(store.nodes(), plan([controller(), *gpu_nodes(1)])["slurm"])
    assert store.cluster()["user_ids"]["researcher"] == [20000, 20000]
    assert "NodeName=gpu01 NodeAddr=" in files["slurm.conf"]
    assert "Cores=0-47 File=/dev/nvidia[0-3]" in files["gres.conf"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "damaged"), ("[1]", "damaged"), ('{"format": 1}', "damaged"), (json.dumps({"format": 99}), "newer Railyard")],
)
def test_a_record_that_cannot_be_read_is_never_taken_for_none(tmp_path, text, cause):
    (tmp_path / "nodes").mkdir()
    (tmp_path / "nodes/a.json").write_text(text)
    with pytest.raises(Refusal, match=cause):
        Store(tmp_path).nodes()


def test_overlapping_runs_take_turns(tmp_path):
    order = []

    def second():
        with Store(tmp_path).locked():
            order.append("second")

    with Store(tmp_path).locked():
        thread = threading.Thread(target=second)
        thread.start()
        thread.join(0.3)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]
