"""However faults fall and agents race, no more nodes are drained than the budget allows."""

import random
import sys
from collections import Counter
from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_slurm import Slurm

from plugins.module_utils.health import budget, notes, status
from plugins.module_utils.scheduler.interface import NodeState
from plugins.module_utils.verdicts import Result

CHECKS = ("xid", "mounts", "ports", "slowdown", "fabric")
SIZE, BUDGET, ROUND_SECONDS, ROUNDS = 1000, 200, 30, 40


def results_for(failing):
    return [Result(check, "fail" if check in failing else "pass", f"{check} is broken") for check in CHECKS]


def run_round(slurm, failing_of, now, chance, overlap):
    """While one agent waits for an answer, others take their whole turn, with the probability `overlap`."""
    waiting = chance.sample(range(len(slurm.nodes)), len(slurm.nodes))
    at_work = []

    def take_turn():
        number = waiting.pop()
        node, failing = slurm.nodes[number], failing_of(number)
        at_work.append(node)
        node.step(results_for(failing), now)
        at_work.pop().start_job()

    def meanwhile():
        at_work[-1].start_job()
        if waiting and chance.random() < overlap:
            take_turn()

    slurm.meanwhile = meanwhile
    while waiting:
        take_turn()
    slurm.meanwhile = lambda: None


def run(slurm, pattern, rounds, start=0, overlap=0.3, seconds=ROUND_SECONDS):
    chance = random.Random(start)
    for turn in range(start, start + rounds):
        run_round(slurm, lambda number, turn=turn: pattern(number, turn), turn * seconds, chance, overlap)


def healthy(number, turn):
    return ()


def everywhere(number, turn):
    return ["xid"]


# Which checks fail on a node in a round. Most stay below the 30% from which a fault counts as shared.
PATTERNS = {
    "moving": lambda number, turn: ["mounts"] if number // 250 == turn // 3 % 4 else (),
    "flapping": lambda number, turn: ["ports"] if number < 280 and turn % 6 < 3 else (),
    "growing": lambda number, turn: ["slowdown"] if number < turn * 25 else (),
    "simultaneous": lambda number, turn: ["fabric"] if number < 290 else (),
    "several kinds": lambda number, turn: [CHECKS[1 + number % 4]],
    "an Xid on every node": everywhere,
    "at random": lambda number, turn: [c for c in CHECKS if crc32(f"{number} {turn // 4} {c}".encode()) % 10 == 0],
}


@pytest.fixture
def deep_stack():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(30 * SIZE)
    yield
    sys.setrecursionlimit(limit)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_pattern_of_faults_drains_more_of_a_thousand_nodes_than_the_budget(deep_stack, pattern):
    slurm = Slurm(SIZE)
    run(slurm, PATTERNS[pattern], ROUNDS)
    assert slurm.most_drained == BUDGET
    run(slurm, healthy, 3, start=ROUNDS, seconds=900)
    assert not slurm.drained


def test_a_thousand_agents_that_all_see_an_empty_budget_do_not_all_take_it(deep_stack):
    slurm, views = Slurm(SIZE), []
    waiting = list(slurm.nodes)

    def census_then_the_next_agent(node, census):
        def stale():
            answer = census()
            node.census = census
            views.append(answer[1][budget.Standing(True, "out")])
            if waiting:
                waiting.pop().step(results_for(["xid"]), 0)
            return answer

        return stale

    for node in slurm.nodes:
        node.census = census_then_the_next_agent(node, node.census)
    waiting.pop().step(results_for(["xid"]), 0)
    assert views == [0] * SIZE
    assert slurm.most_drained == BUDGET


@given(
    st.integers(2, 12),
    st.sampled_from(["auto", "0", "1", "50%"]),
    st.lists(st.lists(st.sets(st.sampled_from(CHECKS[:3])), min_size=12, max_size=12), min_size=1, max_size=5),
    st.sampled_from([0, 0.3, 0.6, 1]),
)
def test_small_clusters_keep_their_budget_however_agents_overlap(size, setting, phases, overlap):
    slurm = Slurm(size, max_drained=setting)
    run(slurm, lambda number, turn: phases[turn // 3][number], 3 * len(phases), overlap=overlap)
    assert slurm.most_drained <= budget.allowed(setting, size)


def test_agents_that_stood_in_each_others_way_fill_the_budget_later():
    slurm = Slurm(4)
    for node in slurm.nodes[1:]:
        slurm.update(node.name, note=notes.as_text([], True, 0))
    slurm.nodes[0].step(results_for(["xid"]), 0)
    assert not slurm.drained
    run(slurm, everywhere, 3)
    assert len(slurm.drained) == 3


def test_a_fault_that_moves_for_two_hours_leaves_no_node_out_after_an_hour_of_health():
    slurm = Slurm(10, max_drained="100%")
    run(slurm, lambda number, turn: ["mounts"] if number // 2 == turn // 6 % 5 else (), 720, seconds=10)
    assert slurm.most_drained >= 2
    run(slurm, healthy, 360, start=720, seconds=10)
    assert not slurm.drained


def test_the_budgets():
    assert [budget.allowed("auto", size) for size in (1, 2, 3, 4, 10, 20, 1000)] == [1, 1, 2, 3, 3, 4, 200]
    assert [budget.allowed(setting, 64) for setting in ("0", "5", "10%", "1 %", "100%")] == [0, 5, 6, 1, 64]


def test_nodes_without_gpus_do_not_enlarge_the_gpu_nodes_share():
    census = Counter(
        {budget.Standing(True, "in"): 16, budget.Standing(True, "out"): 4, budget.Standing(False, "in"): 80}
    )
    assert not budget.usage("auto", NodeState(gpus=8), census).has_room
    assert budget.usage("auto", NodeState(gpus=0), census).has_room


def test_a_node_past_the_budget_says_why_and_takes_the_next_free_place():
    slurm = Slurm(2)
    first, second = slurm.nodes
    first.step(results_for(["xid"]), 0)
    run(slurm, everywhere, 3)
    assert (slurm.drained, second.refusal) == ({first.name}, None)
    assert "the budget of drained nodes (1) is spent" in str(second.policy.withheld[0])
    assert f"Not drained, because health_max_drained is reached: {second.name}: xid is broken" in status.lines(
        slurm.states, {}
    )
    run(slurm, lambda number, turn: ["xid"] if number else (), 4, start=3)
    assert (slurm.drained, second.policy.withheld) == ({second.name}, [])


def test_slurms_prolog_drains_count_and_an_administrators_do_not():
    for reason, is_drained in [("Prolog error", False), ("recabling", True)]:
        slurm = Slurm(10, max_drained="1")
        slurm.update("gpu0009", fenced=True, reason=reason)
        run(slurm, lambda number, turn: () if number else ["xid"], 3)
        assert (bool(slurm.nodes[0].reason), slurm.nodes[9].reason) == (is_drained, reason)


@pytest.mark.parametrize("reason", ["maintenance", None])
def test_resuming_every_sick_node_does_not_let_their_prologs_past_the_budget(reason):
    slurm = Slurm(10)
    for name in slurm.states if reason else []:
        slurm.update(name, fenced=True, reason=reason)
    run(slurm, everywhere, 2)
    for name in slurm.states:
        slurm.update(name, fenced=False, reason="")
    slurm.most_drained = 0
    run(slurm, everywhere, 3, start=2)
    assert slurm.most_drained == 3


def test_while_slurm_does_not_answer_no_prolog_is_armed():
    slurm = Slurm(10)
    slurm.answers = False
    run(slurm, everywhere, 3)
    assert not any(node.refusal for node in slurm.nodes)
    assert "the scheduler does not answer" in str(slurm.nodes[0].policy.withheld[0])
    slurm.answers = True
    run(slurm, everywhere, 3, start=3)
    assert slurm.most_drained == 3


def test_where_the_site_uses_extra_a_drain_too_many_is_taken_back():
    slurm = Slurm(10)
    for name in slurm.states:
        slurm.update(name, note='{"rack":4}')
    run(slurm, everywhere, 1, overlap=1)
    assert len(slurm.drained) <= 3
    run(slurm, everywhere, 3, start=1, overlap=0)
    assert len(slurm.drained) == 3
    assert {state.note for state in slurm.states.values()} == {'{"rack":4}'}
