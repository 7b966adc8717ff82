import os
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.acceptance import allocation, cells, outcome_drains, page, pairs, run, same_result, suite
from plugins.module_utils.errors import Refusal
from plugins.module_utils.programs import Outcome
from plugins.module_utils.scheduler.interface import NodeState
from plugins.module_utils.slurm.commands import SlurmNode
from plugins.module_utils.slurm.reservations import SlurmReservation

NODES = [f"gpu{number:02}" for number in range(1, 17)]
MARKUP = '<script>alert(1)</script>"><img src=x>'


def search(nodes, slow, mark=330):
    def measure(one_round):
        assert len({node for pair in one_round for node in pair}) == 2 * len(one_round)
        return [pairs.Trial(pair, {"busbw": 150 if slow.intersection(pair) else 370}) for pair in one_round]

    return pairs.search(nodes, measure, lambda _: mark)


def test_any_two_slow_nodes_among_sixteen_are_named_with_or_without_a_figure():
    for slow in ({one, other} for one in NODES for other in NODES if one < other):
        for mark in (330, None):
            found = search(NODES, slow, mark)
            assert (found.slow, found.good, found.rounds) == (slow, set(NODES) - slow, 2)


@given(st.integers(2, 16), st.sets(st.sampled_from(NODES)))
def test_no_sound_node_is_blamed_and_no_slow_one_passes(count, slow):
    found = search(NODES[:count], slow)
    assert found.slow <= slow
    assert not found.good & slow
    assert found.rounds <= 3


def test_only_idle_nodes_of_one_kind_are_taken():
    def state(*flags, gpus=8):
        return SlurmNode(frozenset(flags), "", ("gpu",), gpus)

    states = {"a": state("IDLE"), "b": state("IDLE"), "c": state("MIXED"), "d": state("IDLE", "DRAIN")}
    choice = allocation.choose(states | {"e": state("IDLE", gpus=4), "cpu": state("IDLE", gpus=0)}, [], None)
    assert (choice.nodes, list(choice.left_out)) == (["a", "b"], ["c", "d", "e"])


def report(cell, name="gpu01", **more):
    nodes = {name: dict.fromkeys(page.TITLES, cell)}
    facts = {"cluster": name, "time": "t", "gpu_name": name, "gpus_per_node": 8, "rounds": {}, "leaves": {name: [name]}}
    return run.conclude({**facts, "nodes": nodes, "nccl_all": cell, "left_out": {}, **more})


def test_what_did_not_run_is_never_a_pass():
    passed = cells.measured(470, "GB/s", 460)
    assert report(passed)["verdict"] == "pass"
    assert report(passed, nccl_all=cells.not_run("no tool"))["verdict"] == "incomplete"
    assert report(passed, left_out={"gpu02": "busy"})["verdict"] == "incomplete"
    assert report(cells.measured(470, "GB/s", None))["verdict"] == "warn"
    assert report(cells.measured(400, "GB/s", 460))["failed_nodes"] == ["gpu01"]


def test_names_and_log_text_stay_text_in_the_page():
    def tags(text):
        cell = cells.measured(1, "GB/s", 2) | {"detail": text, "curve": [(8, 1), (64, 2)], "rails": {text: 1}}
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
        parser.feed(page.render(report(cell | {"slow_rails": [text]}, text, left_out={f"{text}2": text})))
        return found

    assert tags(MARKUP) == tags("x" * len(MARKUP))


@pytest.mark.parametrize("knows_cpus", [True, False])
def test_a_rail_is_measured_from_its_adapters_own_cpus(tmp_path, knows_cpus):
    cpu = max(os.sched_getaffinity(0))
    if knows_cpus:
        (tmp_path / "mlx5_0/device").mkdir(parents=True)
        (tmp_path / "mlx5_0/device/local_cpulist").write_text(f"{cpu}\n")
    (tool := tmp_path / "ib_write_bw").write_text('#!/bin/sh\necho 1048576 1 0 "$(nproc)"\n')
    tool.chmod(0o755)
    script = suite.RDMA_SCRIPT.replace("/sys/class/infiniband", str(tmp_path))
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "SLURMD_NODENAME": "b"}
    said = subprocess.check_output(["sh", "-c", script, "sh", "a=a", "mlx5_0,mlx5_0"], env=environment, text=True)
    assert said == f"rail 0 {1 if knows_cpus else len(os.sched_getaffinity(0))}\n"


def test_status_tells_a_damaged_report_from_a_missing_one(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "REPORTS", tmp_path)
    assert "none on record" in run.latest_headline()
    (tmp_path / "latest.json").write_text('{"verd')
    assert "is damaged" in run.latest_headline()


@pytest.mark.parametrize(
    ("reason", "is_tested"),
    [
        ("RMA 1234", True),
        ("railyard accept: it failed dcgm", True),
        ("railyard repair: test", False),
        ("railyard health: x", False),
    ],
)
def test_a_drained_node_is_tested_only_on_request_and_unless_railyard_is_busy_with_it(reason, is_tested):
    states = {"a": SlurmNode(frozenset(("IDLE", "DRAIN")), reason, ("gpu",), 8)}
    assert allocation.choose(states, [], None).nodes == []
    assert allocation.choose(states, [], None, with_drained=True).drained == ({"a": reason} if is_tested else {})


def test_a_reservation_in_the_way_is_named():
    def kept(start, own=None, minutes=120):
        reservation = SlurmReservation("maint", start, start + 3 * 3600, ["a"], frozenset())
        return allocation.kept_by_reservations(
            allocation.ClusterView("c", {"a": 1, "b": 1}, {}, {}, [reservation]), own, 0, minutes
        )

    assert kept(7200) == {"a": "the reservation maint begins in 120 minutes: set accept_minutes below that"}
    assert (kept(7200, minutes=60), list(kept(-60)), list(kept(-60, "maint"))) == ({}, ["a"], ["b"])
    with pytest.raises(Refusal, match="ends in 60 minutes"):
        kept(-7200, "maint")


def test_the_majority_names_the_gpu_that_computes_wrongly():
    def said(*digits, model="H100"):
        return Outcome(0, "".join(f"result {gpu} {str(digit) * 64} {model}\n" for gpu, digit in enumerate(digits)), "")

    outcomes = {
        "good": said(1, 1),
        "wrong": said(1, 2),
        "other kind": said(3, 3, model="H200"),
        "split": said(4, 5, model="B200"),
    }
    outcomes |= {"no torch": said(), "one missing": said(1), "crash": Outcome(1, "", "CUDA error")}
    judged = same_result.judge(outcomes, 2)
    assert [cell["verdict"] for cell in judged.values()] == ["pass", "fail", "pass", "warn", "not run", "fail", "fail"]
    assert judged["wrong"]["detail"] == "GPU 1 computes another result than 4 others"


class Drains:
    def __init__(self, **reasons):
        self.reasons = dict.fromkeys(NODES, "") | reasons

    def nodes(self):
        return {name: NodeState(gpus=8, fenced=bool(reason), reason=reason) for name, reason in self.reasons.items()}

    def fence(self, names, reason):
        self.reasons |= dict.fromkeys(names, reason)

    def cancel_fence(self, names):
        self.fence(names, "")


def test_only_a_node_that_is_surely_at_fault_is_drained_and_only_a_pass_of_that_check_returns_it():
    ours = "railyard accept: it failed rdma"
    scheduler, failed = Drains(gpu03="RMA 1234", gpu04=ours, gpu05=ours), {"verdict": "fail"}
    found = [failed, failed | {"unclear": True}, failed, {"verdict": "pass"}, cells.not_run("no partner")]
    outcome_drains.update(scheduler, {name: {"rdma": cell} for name, cell in zip(NODES, found, strict=False)}, True)
    assert list(scheduler.reasons.values())[:5] == [ours, "", "RMA 1234", "", ours]


def test_when_many_nodes_fail_none_is_drained():
    scheduler = Drains()
    (line,) = outcome_drains.update(scheduler, {name: {"dcgm": {"verdict": "fail"}} for name in NODES[:4]}, True)
    assert (line.startswith("Not drained"), any(scheduler.reasons.values())) == (True, False)
