import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from builders import controller, gpu_nodes, host, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import metrics
from plugins.module_utils.errors import Refusal
from plugins.module_utils.health import budget, ports
from plugins.module_utils.health.history import History
from plugins.module_utils.health.policy import Policy
from plugins.module_utils.scheduler.interface import NodeState
from plugins.module_utils.verdicts import REBOOT, Result
from plugins.plugin_utils import bundle

XID, MOUNT = Result("xid", "fail", "Xid 79", REBOOT, "79"), Result("mounts", "fail", "/data does not answer")
PASSES = [Result("xid", "pass"), Result("mounts", "pass")]


class Node:
    """A policy, and Slurm as it sees it."""

    def __init__(self, others_failing=0, **settings):
        config = plan([controller(), *gpu_nodes(1)])["hosts"]["gpu01"]["health"] | settings
        self.reason, self.busy, self.reboots, self.now, self.others_failing = "", False, 0, 0, others_failing
        self.policy = Policy(config, History(None), self)

    def run(self, results, seconds=120):
        for _ in range(seconds // 10):
            self.now += 10
            self.policy.step(results, self.now)
        return self.reason

    def state(self):
        return NodeState(fenced=bool(self.reason), reason=self.reason, gpus=8)

    def count_failing_peers(self, check):
        return self.others_failing, 10

    def census(self):
        return self.state(), Counter([budget.standing(self.state())])

    def drain(self, reason):
        self.reason = reason

    def resume(self):
        self.reason = ""

    def is_idle(self):
        return not self.busy

    def reboot(self):
        self.reboots += 1

    def refuse_jobs(self, reason):
        self.refusal = reason

    def publish_note(self, note):
        return True

    def prolog_refused(self):
        return False


def test_pitfall_a_fault_drains_at_once_and_only_a_pass_lifts_it():
    node = Node()
    assert node.run([XID], 10) == "railyard health: Xid 79: reboot the node"
    assert node.refusal
    assert node.run([Result("xid", "unknown", "no log")])
    assert (node.run(PASSES), node.refusal, node.reboots) == ("", None, 0)


def test_a_shared_fault_drains_a_few_nodes_and_never_many():
    assert Node(others_failing=1).run([MOUNT])
    assert not Node(others_failing=2).run([MOUNT])
    assert Node(others_failing=9).run([XID])
    first = Node()
    first.run([MOUNT])
    first.others_failing = 5
    assert not first.run([MOUNT])


def test_a_node_that_keeps_failing_stays_out():
    node = Node(strikes=3)
    assert [bool(node.run([XID]) and node.run(PASSES)) for _ in range(3)] == [False, False, True]
    assert "keeps failing" in node.run(PASSES, 30 * 86400 // 100)


def test_reboots_are_bounded_and_wait_for_jobs():
    node = Node(max_reboots=2)
    node.busy = True
    node.run([XID])
    assert node.reboots == 0
    node.busy = False
    node.run([XID], 3600)
    assert node.reboots == 2


@given(st.lists(st.sampled_from([[XID], [MOUNT], PASSES, [Result("xid", "unknown")]]), max_size=12), st.integers(0, 12))
def test_an_administrators_drain_is_never_touched(rounds, taken_at):
    node = Node(max_reboots=9)
    for results in rounds[:taken_at]:
        node.run(results, 30)
    node.reason, reboots = "recabling", node.reboots
    assert all(node.run(results, 60) == "recabling" for results in [*rounds[taken_at:], PASSES])
    assert node.reboots == reboots


def test_only_a_rise_of_a_ports_counters_counts():
    watch = ports.Watch(None, 100)

    def codes(now, downs, errors):
        return [r.code for r in watch.judge({"p": ports.Port("ACTIVE", 400, downs, errors, 0, 0)}, now) if r.code]

    assert [codes(0, 7, 9000), codes(30, 8, 9050), codes(60, 9, 9200), codes(700, 9, 9200)] == [
        [],
        [],
        ["flaps", "errors"],
        [],
    ]


def test_a_history_of_format_1_opens_whole_even_after_a_torn_line(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "stored/format-1/history.jsonl", tmp_path))
    path.write_text(path.read_text() + '{"format": 1, "ti')
    History(path).add(1798190000, "clear", [], "repaired")
    assert [entry["event"] for entry in History(path).entries] == ["drain", "reboot", "resume", "clear"]
    path.write_text('{"format": 2}\n')
    with pytest.raises(Refusal, match="newer Railyard"):
        History(path)


def test_what_the_agent_expects():
    hosts = [
        controller(),
        host("gpu01", 11, ["gpu_nodes", "nfs_server"], machine={"nvswitches": 4}, health_max_reboots=3),
    ]
    config = plan(hosts)["hosts"]["gpu01"]["health"]
    assert (len(config["gpus"]), len(config["adapters"]), config["nvlinks"], config["max_reboots"]) == (8, 8, 18, 0)
    assert plan([controller(), *gpu_nodes(1)])["hosts"]["gpu01"]["health"]["nvlinks"] == 0


def test_a_label_stays_one_value():
    assert metrics.render([("m", {"text": 'a"} 1\nb\\'}, 1)]) == 'm{text="a\\"} 1\\nb\\\\"} 1.0\n'


@pytest.mark.parametrize(
    "module",
    [
        "health.agent",
        "acceptance.run",
        "repair.service",
        "repair.node_service",
        "health.status",
        "munge.follower",
        "backup.schedule",
        *("explain.job_command", "explain.usage", "explain.recorder", "explain.ledger"),
    ],
)
def test_a_program_for_hosts_needs_nothing_beyond_its_files(tmp_path, module):
    for file in bundle.files({"program": module})[:-1]:
        path = tmp_path / Path(file["path"]).relative_to(bundle.LIBRARY)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["content"])
    command = [sys.executable, "-S", "-c", f"from {bundle.PACKAGE}.{module} import main"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stderr == b""
