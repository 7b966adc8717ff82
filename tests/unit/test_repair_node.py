"""The node's part of the repair service, the orders that reach it, and what the controller reads from Slurm."""

import json
import socket
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.health import agent, config
from plugins.module_utils.repair import knock, node_service, node_steps, orders, parts
from plugins.module_utils.scheduler.interface import NodeState
from plugins.module_utils.slurm import jobs, maintenance, reservations

DCGM = '{"DCGM Diagnostic": {"test_categories": [{"tests": [{"name": "memory", "results": [{"status": "%s"}]}]}]}}'


class Crash(BaseException):
    pass


class Node:
    """Its scheduler and its programs."""

    def __init__(self, sysfs):
        self.config = config.DEFAULTS | {"name": "gpu01", "gpus": ["0000:13:00.0"], "sysfs": str(sysfs)}
        (sysfs / "bus/pci/devices/0000:13:00.0").mkdir(parents=True)
        self.state, self.work, self.ran, self.outcomes = NodeState(), [], [], {}
        self.verdict = {"time": float("inf"), "verdict": "pass", "findings": [], "failing": [], "to_mend": []}

    def node(self, name):
        return self.state

    def fence(self, names, reason):
        self.state = NodeState(fenced=True, reason=reason)

    def local_work(self, disturbed):
        return self.work

    def run(self, argv, *_):
        self.ran.append(line := " ".join(argv))
        outcome = next((each for words, each in self.outcomes.items() if words in line), programs.Outcome(0, "", ""))
        return outcome() if callable(outcome) else outcome

    def order(self, step, number=1):
        self.fence([], orders.Order(step, orders.ASKED, "Xid 119", number).reason)

    def serve(self):
        """Starts the service anew. Returns its reply."""
        agent.VERDICT.write_text(json.dumps(self.verdict))
        service = node_service.NodeService(self.config, self)
        for _ in range(3):
            service.look()
        return (order := orders.read(self.state)) and (order.progress, order.text)


def crash():
    raise Crash


@pytest.fixture
def node(tmp_path, monkeypatch):
    node = Node(tmp_path)
    files = [(node_service, "LAST_ORDER"), (node_service, "THIS_BOOT"), (node_steps, "EVIDENCE"), (parts, "PARTS")]
    for module, name in [*files, (agent, "VERDICT"), (agent, "RESET_DONE")]:
        monkeypatch.setattr(module, name, tmp_path / name)
    monkeypatch.setattr(programs, "run", node.run)
    monkeypatch.setattr(node_service, "JOB_END_SECONDS", 0)
    monkeypatch.setattr(node_steps, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(node_steps.shutil, "which", lambda name, path: name == "dcgmi")
    return node


@given(st.text(), st.sampled_from(["", orders.DONE]), st.integers(0, 2**40), st.sampled_from(["", " : Not responding"]))
def test_any_text_leaves_an_order_readable(text, progress, number, appended):
    order = orders.read(
        NodeState(fenced=True, reason=orders.Order("power-off", progress, text, number).reason + appended)
    )
    assert (order.step, order.progress, order.number) == ("power-off", progress, number)


def test_a_reset_stops_what_holds_the_gpus_and_happens_once(node):
    node.order("reset")
    assert node.serve() == node.serve() == ("done", "its GPUs were reset")
    steps = ["systemctl stop nvidia-persistenced", "nvidia-smi --gpu-reset", "systemctl start railyard-health"]
    assert [line for line in node.ran if line in steps] == steps
    assert agent.RESET_DONE.exists()


def test_a_reset_that_fails_keeps_the_xids_and_starts_the_services_again(node):
    node.outcomes["--gpu-reset"] = programs.Outcome(255, "", "In use by another client")
    node.order("reset")
    assert node.serve() == ("failed", "`nvidia-smi --gpu-reset` failed: In use by another client")
    assert (node.ran[-1], agent.RESET_DONE.exists()) == ("systemctl start railyard-health", False)


def test_a_reset_that_is_killed_is_not_repeated(node):
    node.outcomes["--gpu-reset"] = crash
    node.order("reset")
    with pytest.raises(Crash):
        node.serve()
    node.ran.clear()
    assert node.serve() == ("failed", "it was interrupted")
    assert ("nvidia-smi --gpu-reset" in node.ran, node.ran[-1]) == (False, "systemctl start railyard-health")


def test_a_reboot_is_done_only_after_a_boot_and_is_never_repeated(node):
    node.order("reboot")
    assert node.serve()[0] == node.serve()[0] == "started"
    node_service.THIS_BOOT.unlink()
    assert (node.serve()[0], node.ran.count("systemctl reboot")) == ("done", 1)


@pytest.mark.parametrize("step", ["reset", "reboot"])
@pytest.mark.parametrize("obstacle", ["job", "disk", "withdrawn", "record"])
def test_no_remedy_comes_unless_all_is_clear(node, step, obstacle):
    node.order(step)
    if obstacle == "job":
        node.work = ["Slurm job 7 runs here"]
    elif obstacle == "disk":
        node_service.LAST_ORDER.mkdir()
    elif obstacle == "withdrawn":
        (node_steps.EVIDENCE / "1").mkdir(parents=True)
        node.outcomes["nvidia-bug-report"] = lambda: node.fence([], "RMA 1234")
    else:
        node.fence([], node.state.reason.replace("asked", "started"))
    reply = node.serve()
    assert node.state.reason == "RMA 1234" if obstacle == "withdrawn" else reply[0] == "failed"
    assert not {"systemctl reboot", "nvidia-smi --gpu-reset"}.intersection(node.ran)


@pytest.mark.parametrize(
    ("said", "verdict", "expected"),
    [
        (DCGM % "Pass", {}, "done"),
        (DCGM % "Fail", {}, "failed"),
        ("", {}, "failed"),
        (DCGM % "Pass", {"time": 0}, "failed"),
        (DCGM % "Pass", {"verdict": "unknown", "findings": ["nvidia-smi failed"]}, "failed"),
        (DCGM % "Pass", {"verdict": "warn", "to_mend": [{"text": "a row to remap", "gpus": []}]}, "failed"),
        (DCGM % "Pass", {"to_mend": None}, "failed"),
    ],
)
def test_a_node_passes_only_with_a_fresh_verdict_and_a_tool_that_ran(node, said, verdict, expected):
    node.outcomes["dcgmi"] = programs.Outcome(0, said, "")
    node.verdict |= verdict
    node.order("test")
    assert node.serve()[0] == expected


def test_a_missing_gpu_fails_the_test_without_the_agent(node):
    node.config["gpus"].append("0000:4b:00.0")
    node.order("test")
    assert node.serve() == ("failed", "GPU 0000:4b:00.0 is still missing")


def test_without_a_tool_no_node_passes(node, monkeypatch):
    monkeypatch.setattr(node_steps.shutil, "which", lambda *_, **__: None)
    node.order("test")
    assert node.serve() == ("failed", "it has neither dcgmi nor all_reduce_perf to be tested with")


def test_a_lost_gpu_is_named_by_what_it_said_while_it_was_well(node, tmp_path):
    (slot := tmp_path / "bus/pci/slots/21").mkdir(parents=True)
    (slot / "address").write_text("0000:1a:00\n")
    for serial in ("1654922001", "Unknown Error"):
        parts.note(
            f'<nvidia_smi_log><gpu id="00000000:1A:00.0"><serial>{serial}</serial></gpu></nvidia_smi_log>', tmp_path
        )
    parts.note("<nvidia_smi", tmp_path)
    assert parts.describe(["0000:1a:00"], tmp_path) == "GPU 0000:1a:00.0, serial 1654922001, slot 21"
    assert parts.describe([], tmp_path) == "not known"


def test_real_servers_gpus_can_be_named(captures, tmp_path):
    found = [parts.gpus_in(path.read_text(errors="replace"), tmp_path) for path in captures.glob("nvidia-smi/*.xml")]
    assert any(", serial " in text and ", module " in text for gpus in found for text in gpus.values())


def test_a_host_that_refuses_a_connection_is_alive_and_one_that_drops_it_is_not(monkeypatch):
    monkeypatch.setattr(knock, "WAIT_SECONDS", 0.2)
    # With its backlog full, a listener drops new connections without a word.
    with socket.create_server(("127.0.0.2", 0), backlog=0) as deaf, socket.create_connection(deaf.getsockname()):
        port = deaf.getsockname()[1]
        monkeypatch.setattr(knock, "CLOSED_PORT", port)
        targets = {"refuses": ("127.0.0.1", port), "drops": ("127.0.0.2", port), "firewall": ("127.0.0.2", 1)}
        assert knock.silent({name: {"address": at, "ports": [door]} for name, (at, door) in targets.items()}) == {
            "drops"
        }


def test_slurms_rows_and_gpu_numbers():
    row = jobs.parse_row("12_3|ada|RUNNING|gpu[01-02]|cpu=4,gres/gpu=6,gres/gpu:h100=6|1|1|2|2026-01-05T09:00:00|NONE|")
    assert row == (
        "12_3",
        "ada",
        "RUNNING",
        ["gpu01", "gpu02"],
        6,
        1,
        True,
        time.mktime((2026, 1, 5, 9, 0, 0, 0, 0, -1)),
        0,
    )
    assert not jobs.parse_row("5|ada|RUNNING|gpu01|cpu=1|0|1|0|N/A|N/A|").may_requeue
    shown = "     Nodes=gpu[01-02] CPU_IDs=0-1 Mem=9 GRES=nvme:1(IDX:7),gpu:h100:3(IDX:0-1,4)\n"
    shown += "     Nodes=gpu03 CPU_IDs=0 Mem=9 GRES=gpu:1(IDX:2)\n"
    assert [jobs.parse_gpu_numbers(shown, node) for node in ("gpu02", "gpu03", "gpu04")] == [{0, 1, 4}, {2}, set()]


@given(st.text("0123456789|[]-,:TN/A", max_size=60))
def test_a_damaged_row_is_refused_and_never_crashes(line):
    try:
        assert jobs.parse_row(line).restarts is not None
    except Refusal as error:
        assert "Slurm printed" in str(error)


@pytest.mark.parametrize("start", ["tomorrow", "2027-13-05 09:00", "2001-01-05 09:00", "2027-01-05 09:00 Users=all"])
def test_a_window_with_a_bad_start_changes_nothing(monkeypatch, start):
    monkeypatch.setattr(reservations, "read", list)
    with pytest.raises(Refusal, match="maintenance_start"):
        maintenance.announce(start, 60, SimpleNamespace(), check_mode=False)


def test_a_notice_holds_no_command_for_a_terminal():
    assert maintenance.notice(0, 60, "\ufeffNew\x1b[2J cables\r\nAsk us\r\n").splitlines()[2:] == [
        "New[2J cables",
        "Ask us",
    ]
