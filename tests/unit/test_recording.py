"""The recorder, the ledger, and their stored formats."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from builders import controller, gpu_nodes, host, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.explain import node_files, run_files, run_note
from plugins.module_utils.explain.recorder import Recorder
from plugins.module_utils.explain.run_note import RunNote
from plugins.module_utils.health import status, xids
from plugins.module_utils.health.config import DEFAULTS
from plugins.module_utils.records import JOB_COMMAND, LEDGER_AT_BOOT, RECORDER_AT_BOOT
from plugins.module_utils.scheduler.interface import Demand
from plugins.module_utils.slurm import run_comments
from plugins.module_utils.slurm.run_comments import Entry
from plugins.module_utils.verdicts import Result
from plugins.plugin_utils.planning import spelling

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/unit/stored/format-1"
GPUS = {"0000:1a:00.0": 0, "0000:3b:00.0": 1}
XID_LINE = "NVRM: Xid (PCI:0000:1a:00): {}, pid=1, name=python3, GPU has fallen off the bus."
XID = xids.judge(xids.parse(XID_LINE.format(79)))


def smi(*gpus):
    inner = "<serial>{1}</serial><utilization><gpu_util>{2} %</gpu_util></utilization>"
    inner += "<fb_memory_usage><total>80 MiB</total><used>{2} MiB</used></fb_memory_usage>"
    return (
        "<nvidia_smi_log>"
        + "".join(f'<gpu id="{{0}}">{inner}</gpu>'.format(*gpu) for gpu in gpus)
        + "</nvidia_smi_log>"
    )


class Node:
    def __init__(self, folder):
        self.folder, self.sent = folder, []
        self.restart()

    def restart(self):
        self.recorder = Recorder(DEFAULTS | {"gpu_numbers": GPUS}, self.folder, self.folder / "v", self.folder / "x")

    def write(self, name, text, now):
        (self.folder / name).write_text(text)
        os.utime(self.folder / name, (now, now))
        self.recorder.look(now)

    def hook(self, line, now):
        self.write("1.hook", f"{line}\n", now)

    def round(self, now, *faults):
        verdict = {"verdict": "fail" if faults else "pass", "time": now, "faults": [each._asdict() for each in faults]}
        self.write("v", json.dumps(verdict), now)

    def note(self, now=10**4):
        self.recorder.report(lambda message: self.sent.append(message | {"node": "gpu01"}), now)
        return run_files.summed_up(self.sent)


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


@pytest.mark.parametrize(
    ("held", "fault", "seen_at", "expected"),
    [
        ("0", XID, 150, ("gpu01", 1, 1)),
        ("0", XID, 202, ("gpu01", 1, 1)),
        ("1", XID, 150, ("gpu01", 0, 0)),
        ("", XID, 150, ("gpu01", 0, 0)),
        ("0", XID, 215, ("", 0, 0)),
        ("0", Result("memory", "fail", "errors", gpus=("0000:1a:00.0",)), 215, ("gpu01", 0, 0)),
        ("0,1", Result("nvlink", "fail", "17 of 18"), 150, ("gpu01", 1, 0)),
        ("0", Result("nvlink", "fail", "17 of 18"), 150, ("gpu01", 0, 0)),
        ("0,1", Result("disk", "fail", "/ is full"), 150, ("gpu01", 0, 0)),
        ("0,1", xids.judge(xids.parse(XID_LINE.format(13)), drain_on=[13]), 150, ("gpu01", 0, 0)),
    ],
)
def test_a_fault_counts_against_a_run_only_on_its_own_gpu_and_in_its_time(node, held, fault, seen_at, expected):
    node.hook(f"prolog 7 100 {held}", 100)
    if seen_at < 200:
        node.round(seen_at, fault)
    node.hook("epilog 7", 200)
    node.round(max(seen_at, 201), fault)
    node.round(230, fault)
    note = node.note()
    assert (note.fault_node, note.fault_hit, note.fault_fatal) == expected
    assert node.recorder.watches == []


def test_only_a_runs_own_gpus_and_time_are_sampled_even_across_a_restart(node):
    node.hook("prolog 7 100 0,1", 100)
    for now, busy in ((90, 1), (110, 30), (120, 60), (130, 60)):
        node.write("x", smi(("0000:1A:00.0", "a", busy), ("0000:3B:00.0", "b", 0), ("0000:99:00.0", "c", 99)), now)
        node.restart()
    node.hook("epilog 7", 200)
    node.round(210)
    assert node.note() == RunNote(1, 1, gpus=2, idle_gpus=1, gpu_busy=25, gpu_memory_mib=60, gpu_memory_total_mib=80)


@pytest.mark.parametrize("verdict", [None, "{", '{"verdict": "pass", "time": 50, "faults": []}'])
def test_a_missing_damaged_or_silent_agent_clears_no_node(node, verdict):
    if verdict:
        node.write("v", verdict, 50)
    node.hook("prolog 7 100 0", 100)
    node.hook("epilog 7", 200)
    node.recorder.look(400)
    assert node.note() == RunNote(nodes=1, healthy_nodes=0)


def test_a_report_that_the_ledger_did_not_take_is_sent_again(node):
    def refuse(_):
        raise Refusal("down")

    node.hook("prolog 7 100 0", 100)
    node.round(101, XID)
    with pytest.raises(Refusal):
        node.recorder.report(refuse, 102)
    assert node.note(103).fault_hit


def test_the_hook_succeeds_even_when_it_cannot_write():
    hook = ROOT / "roles/explain/files/hook.sh"
    said = subprocess.run(["sh", hook], env={"SLURM_JOB_ID": "no/such/folder"}, capture_output=True, check=False)
    assert (said.returncode, said.stdout, said.stderr) == (0, b"", b"")


class Accounting:
    def __init__(self, monkeypatch, *entries):
        self.entries, self.is_down = list(entries), False
        monkeypatch.setattr(run_comments, "entries", lambda _: list(self.entries))
        monkeypatch.setattr(run_comments, "write", self.write)

    def write(self, job, comment):
        if self.is_down:
            raise Refusal("down")
        latest = max(index for index, entry in enumerate(self.entries) if entry.job == job)
        self.entries[latest] = self.entries[latest]._replace(comment=comment)


def report(start, node="gpu01"):
    return {"node": node, "job": "7", "start": start, "gpus": [], "fault": None, "afterwards": "pass"}


def test_late_notes_of_earlier_runs_go_into_the_latest_record_and_survive_an_outage(tmp_path, monkeypatch):
    runs = [Entry("a", "7", "7_3", "REQUEUED", 100, 150, ""), Entry("b", "7", "7_3", "FAILED", 200, 250, "")]
    slurm, files = (
        Accounting(monkeypatch, *runs, Entry("c", "8", "7_1", "FAILED", 100, 150, "")),
        run_files.RunFiles(tmp_path),
    )
    for each in (report(100), report(100), report(100, "gpu02"), report(200), report(300)):
        files.add(each)
    slurm.is_down = True
    files.write_notes(0)
    slurm.is_down = False
    run_files.RunFiles(tmp_path).write_notes(0)
    assert [run_note.read(each.comment) for each in slurm.entries] == [{}, {"a": RunNote(2, 2), "b": RunNote(1, 1)}, {}]
    assert os.listdir(tmp_path / "waiting") == ["7-300"]


def test_a_sites_own_comment_is_never_replaced(tmp_path, monkeypatch):
    slurm, files = (
        Accounting(monkeypatch, Entry("a", "7", "7", "FAILED", 100, 150, "ours")),
        run_files.RunFiles(tmp_path),
    )
    files.add(report(100))
    files.write_notes(0)
    assert slurm.entries[0].comment == "ours"


@given(st.text(), st.integers(0, 2**40))
def test_a_note_comes_back_whole_and_holds_nothing_that_sql_would_obey(text, number):
    notes = {"1": RunNote(fault_text=text, fault_time=number), "2": RunNote()}
    assert run_note.read(stored := run_note.as_text(notes)) == notes
    assert not set(stored) & set("'\"\\`\n ")


def test_format_1_of_a_note_and_a_nodes_file_stays_readable(tmp_path):
    note = run_note.read((STORED / "run-note.txt").read_text())["12"]
    assert note == RunNote(2, 1, 16, 3, 71, 60000, 81559, "gpu02", "xid", "Xid 79 (lost)", 1772323200, 1, 1)
    assert node_files.read("gpu01", STORED / "explain")["identity"]["gpus"]["0000:1a:00.0"] == {"serial": "A"}
    assert run_note.read("railyard/2?run=12&gpus=1\nrailyard/1?run=12&gpus=x") == {}


def test_each_host_gets_its_part_and_loses_it_when_it_is_turned_off():
    def parts(hosts, **variables):
        plans = {name: each["explain"] for name, each in plan(hosts, **variables)["host_plans"].items()}
        return {
            name: each and ([Path(path).name for path in each["programs"]], each["services"])
            for name, each in plans.items()
        }

    assert parts([controller(), host("login", 2, ["slurm_login"], gpus=0), *gpu_nodes(1)]) == {
        "ctl": (["railyard-job", "railyard-usage", "railyard-ledger"], [{"name": "railyard-ledger"}]),
        "login": (["railyard-job", "railyard-usage"], []),
        "gpu01": (["railyard-recorder"], [{"name": "railyard-recorder"}]),
    }
    assert parts([controller(), *gpu_nodes(1)], explain_enabled=False) == {"ctl": None, "gpu01": None}
    having = [
        controller(stack={"hooks": [JOB_COMMAND, LEDGER_AT_BOOT]}),
        *gpu_nodes(1, stack={"hooks": [RECORDER_AT_BOOT]}),
    ]
    assert parts(having, explain_enabled=False) == {
        "ctl": ([], [{"name": "railyard-ledger", "state": "stopped"}]),
        "gpu01": ([], [{"name": "railyard-recorder", "state": "stopped"}]),
    }


def test_an_inventorys_own_reports_dir_is_no_misspelling():
    assert spelling.check_variables(["reports_dir", "support_email"], ["report_dir", "support_dir"]) == ([], [])


def test_the_metrics_have_accounts_and_partitions():
    labels = {"state": "running", "account": "vision", "partition": "gpu"}
    samples = status.demand_samples([Demand("running", "vision", "gpu", 8), Demand("running", "vision", "gpu", 2)])
    assert samples == [("slurm_account_jobs", labels, 2), ("slurm_account_gpus", labels, 10)]
