"""The repair policy. The simulated cluster asserts that no node with a job or another's drain is touched."""

import random
from pathlib import Path

import pytest
from simulated_repair import Cluster, xid

from plugins.module_utils.errors import Refusal
from plugins.module_utils.repair import lemons, moves, record
from plugins.module_utils.verdicts import REPAIR, Result

FIRST, SECOND, THIRD = "gpu0000", "gpu0001", "gpu0002"
HOUR = 3600
CYCLE = ["power-off", "power-on", "test"]


def in_service(cluster):
    return [name for name, state in cluster.states.items() if state.takes_jobs]


@pytest.mark.parametrize(
    ("code", "until", "received"),
    [
        (119, "reset", ["reset", "test"]),
        (119, "reboot", ["reset", "test", "reboot", "test"]),
        (79, "reboot", ["reboot", "test"]),
        (79, "power-cycle", ["reboot", "test", *CYCLE]),
        (63, "reset", ["reset", "test"]),
    ],
)
def test_a_fault_gets_its_remedy_and_no_more_and_a_test(code, until, received):
    cluster = Cluster(8)
    cluster.fail(FIRST, xid(code), until)
    cluster.run(HOUR)
    assert (cluster.machines[FIRST].received, cluster.pages, len(in_service(cluster))) == (received, [], 8)


def test_a_fault_that_nothing_clears_ends_in_one_page_and_returns_once_a_person_has_mended_it():
    cluster = Cluster(8)
    cluster.fail(FIRST, xid(119))
    cluster.run(3 * HOUR)
    assert cluster.machines[FIRST].received == ["reset", "test", "reboot", "test", *CYCLE]
    (page,) = cluster.pages
    assert all(part in page for part in ("Xid 119", "a reset and a reboot and a power-cycle", f"serial of {FIRST}"))
    cluster.mend(FIRST)
    cluster.run(HOUR)
    assert (cluster.machines[FIRST].received[7:], len(cluster.pages), len(in_service(cluster))) == (["test"], 1, 8)


def test_a_part_that_must_be_replaced_gets_no_remedy():
    cluster = Cluster(8)
    cluster.fail(FIRST, Result("memory", "fail", "GPU 0 failed to remap a row", REPAIR))
    cluster.run(600)
    assert (cluster.machines[FIRST].received, len(cluster.pages)) == ([], 1)


def test_a_fault_that_is_not_the_hardwares_stays_with_the_agent():
    cluster = Cluster(8)
    cluster.fail(FIRST, Result("disk", "fail", "/tmp is full", "free some space"))
    cluster.run(600)
    assert (cluster.states[FIRST].reason, cluster.events) == ("railyard health: /tmp is full: free some space", [])


def test_only_the_job_on_the_lost_gpu_moves_and_the_other_is_waited_for():
    cluster = Cluster(8)
    hit, beside = cluster.submit(1, gpus_per_node=4), cluster.submit(1, gpus_per_node=4)
    cluster.fail(FIRST, xid(79, gpu=3), "reboot")
    cluster.run(45)
    assert (hit.phase, hit.restarts, list(hit.held)) == ("running", 1, [SECOND])
    cluster.run(HOUR)
    assert [run for run, text in hit.told if FIRST in text and "Xid 79" in text] == [0, 1]
    assert (beside.restarts, beside.told, cluster.machines[FIRST].received) == (0, [], [])
    cluster.stop(beside, "over")
    cluster.run(HOUR)
    assert len(in_service(cluster)) == 8


@pytest.mark.parametrize(("seconds_before", "then", "restarts"), [(0, "failed", 1), (0, "over", 0), (60, "failed", 0)])
def test_a_job_that_the_fault_made_crash_is_requeued(seconds_before, then, restarts):
    cluster = Cluster(8)
    job = cluster.submit(2)
    cluster.stop(job, then)
    cluster.advance(seconds_before)
    cluster.fail(FIRST, xid(79), "reboot")
    cluster.run(60)
    assert (job.restarts, len(in_service(cluster)), bool(job.told)) == (restarts, 7, bool(restarts))


def test_a_fault_that_a_job_may_survive_moves_none():
    cluster = Cluster(8)
    job = cluster.submit(1)
    cluster.fail(FIRST, xid(64))
    cluster.run(600)
    assert (job.phase, job.restarts, len(cluster.pages)) == ("running", 0, 1)


def test_no_requeue_is_respected_and_the_owner_is_told():
    cluster = Cluster(8)
    job = cluster.submit(2, may_move=False)
    cluster.fail(FIRST, xid(79), "reboot")
    cluster.run(HOUR)
    ((_, text),) = job.told
    assert (job.phase, "--no-requeue" in text, cluster.machines[FIRST].received) == ("running", True, [])


def test_past_its_limit_a_job_stays_and_a_person_is_called():
    cluster = Cluster(16, max_requeues=2)
    job = cluster.submit(1)
    for _ in range(3):
        cluster.fail(next(iter(job.held)), xid(79), "reboot")
        cluster.run(600)
    assert job.restarts == 2
    assert cluster.pages == [
        f"Job 1 has lost a GPU of {next(iter(job.held))}, and is not moved: it has been moved 2 times already."
    ]


def test_a_shared_fault_moves_no_job_touches_no_node_and_pages_once():
    cluster = Cluster(40)
    job = cluster.submit(8)
    for name in list(job.held)[:5]:
        cluster.fail(name, xid(119), "reset")
        cluster.run_round()
        cluster.advance(1)
    cluster.run(HOUR)
    assert (job.restarts, len(cluster.pages), [m for m in cluster.machines.values() if m.received]) == (0, 1, [])


def test_a_moved_job_keeps_its_nodes_and_gets_the_spare_and_the_repaired_node_becomes_one():
    cluster = Cluster(5, spare_nodes=1)
    cluster.run(9)
    job, queued = cluster.submit(4), [cluster.submit(1) for _ in range(3)]
    cluster.fail(FIRST, xid(79), "reboot")
    cluster.run(45)
    assert (job.phase, job.restarts, "gpu0004" in job.held) == ("running", 1, True)
    cluster.run(HOUR)
    assert [each.phase for each in queued] == ["waiting"] * 3
    assert [name for name, state in cluster.states.items() if moves.is_free_spare(state)] == [FIRST]


def test_a_spare_that_breaks_is_repaired_and_spares_that_are_no_longer_wanted_open():
    cluster = Cluster(4, spare_nodes=1)
    cluster.run(9)
    cluster.fail("gpu0003", xid(119), "reset")
    cluster.run(HOUR)
    assert (cluster.machines["gpu0003"].received, len(in_service(cluster))) == (["reset", "test"], 3)
    cluster.world.settings["spare_nodes"] = 0
    cluster.run(9)
    assert len(in_service(cluster)) == 4


@pytest.mark.parametrize(("has_bmc", "has_power", "seconds"), [(True, False, 48), (True, True, 90), (False, False, 90)])
def test_a_dead_nodes_job_runs_elsewhere(has_bmc, has_power, seconds):
    cluster = Cluster(8, has_bmc)
    job = cluster.submit(2)
    cluster.die(SECOND, has_power)
    cluster.run(seconds)
    assert (job.phase, job.restarts, SECOND in job.held) == ("running", 1, False)


def test_a_node_without_power_is_switched_on_and_one_with_power_gets_time_to_boot():
    cluster = Cluster(16)
    cluster.die(FIRST)
    cluster.die(SECOND, has_power=True)
    cluster.run(1100)
    assert [cluster.machines[name].received for name in (FIRST, SECOND)] == [["power-on", "test"], []]
    cluster.run(HOUR)
    assert (cluster.machines[SECOND].received, len(in_service(cluster))) == (CYCLE, 16)


@pytest.mark.parametrize("has_bmc", [True, False])
def test_a_node_that_comes_back_by_itself_is_only_tested(has_bmc):
    cluster = Cluster(8, has_bmc)
    cluster.die(FIRST, has_power=True)
    cluster.mend(FIRST)
    cluster.run(HOUR)
    assert (cluster.machines[FIRST].received, len(in_service(cluster))) == (["test"], 8)


def test_a_short_silence_and_a_silent_scheduler_daemon_cost_nothing():
    cluster = Cluster(8)
    job = cluster.submit(8)
    cluster.unreachable = {FIRST}
    cluster.update(SECOND, answers=False)
    cluster.run(51)
    cluster.unreachable = set()
    cluster.run(600)
    assert (job.restarts, cluster.events) == (0, [])


@pytest.mark.parametrize("seconds_apart", [0, 3, 15])
def test_many_silent_nodes_are_the_network_and_the_last_ones_are_not_touched_either(seconds_apart):
    cluster = Cluster(64)
    job = cluster.submit(64)
    for name in list(cluster.states)[:6]:
        cluster.unreachable.add(name)
        cluster.run(seconds_apart)
    cluster.run(600)
    cluster.unreachable = {FIRST}
    cluster.run(HOUR)
    assert (job.restarts, cluster.events, len(cluster.pages)) == (0, [], 1)


def test_the_first_victim_of_a_switch_is_not_power_cycled():
    cluster = Cluster(64)
    cluster.unreachable = {FIRST}
    cluster.run(300)
    cluster.unreachable = set(list(cluster.states)[:6])
    cluster.run(HOUR)
    assert cluster.machines[FIRST].received == []


def test_a_step_that_the_scheduler_refuses_holds_up_no_other_node_and_calls_a_person():
    cluster = Cluster(16)
    release = cluster.release

    def refuse_the_first(names):
        if FIRST in names:
            raise Refusal("Invalid node state specified")
        release(names)

    cluster.release = refuse_the_first
    cluster.fail(FIRST, xid(119), "reset")
    cluster.fail(SECOND, xid(79), "reboot")
    cluster.run(HOUR)
    assert (len(in_service(cluster)), cluster.pages) == (
        15,
        [f"The repair of {FIRST} is stuck: Invalid node state specified"],
    )


def test_a_controller_that_reaches_nobody_blames_nobody():
    cluster = Cluster(1)
    cluster.unreachable = {FIRST}
    cluster.run(600)
    assert (cluster.events, len(cluster.pages)) == ([], 1)


@pytest.mark.parametrize("change", [{"fenced": True, "reason": "recabling"}, {"resting": True}, {"down": True}])
def test_a_node_that_somebody_else_holds_is_left_alone(change):
    cluster = Cluster(8)
    cluster.update(FIRST, **change)
    cluster.unreachable = {FIRST}
    cluster.run(600)
    assert cluster.events == []


@pytest.mark.parametrize("seconds", range(0, 1200, 60))
def test_an_administrator_takes_a_node_over_at_any_step(seconds):
    cluster = Cluster(8)
    cluster.fail(FIRST, xid(119))
    cluster.run(seconds)
    cluster.update(FIRST, reason="RMA 1234")
    before = list(cluster.machines[FIRST].received)
    cluster.run(HOUR)
    assert (cluster.states[FIRST].reason, cluster.machines[FIRST].received) == ("RMA 1234", before)


def test_past_the_clusters_budget_nodes_wait_and_a_person_is_called():
    cluster = Cluster(40, max_nodes="1")
    for name, code in ((FIRST, 119), (SECOND, 79), (THIRD, 48)):
        cluster.fail(name, xid(code), "reboot")
    cluster.run(2 * HOUR)
    assert (cluster.most_in_repair, len(in_service(cluster))) == (1, 40)
    assert cluster.pages and all("repair_max_nodes" in page for page in cluster.pages)


def test_a_node_that_keeps_failing_stays_out_until_a_person_asks_for_a_test():
    cluster = Cluster(64)
    for _ in range(3):
        cluster.fail(FIRST, xid(119), "reset")
        cluster.run(900)
    (page,) = cluster.pages
    assert ("3 of the 3 faults" in page, f"serial of {FIRST}" in page) == (True, True)
    cluster.mend(FIRST)
    cluster.run(HOUR)
    assert (cluster.machines[FIRST].received.count("reset"), FIRST in in_service(cluster)) == (2, False)
    cluster.run_round(retries=[FIRST])
    cluster.run(600)
    assert (FIRST in in_service(cluster), cluster.record.failures) == (True, {})


def test_failures_are_judged_against_the_nodes_share_of_the_work_and_a_weekly_limit():
    def judge(own_hours, failures):
        present = record.Record(failures={FIRST: [0.0] * failures}, work={FIRST: own_hours, SECOND: 1000})
        return lemons.why_it_stays_out(present, FIRST, 2, 5, now=1)

    assert [bool(judge(10, 3)), bool(judge(1000, 3)), bool(judge(10, 2))] == [True, False, False]
    assert judge(100_000, 6) == "it has failed 6 times within a week"


def test_a_dry_run_says_it_once_and_does_nothing():
    cluster = Cluster(8, dry_run=True)
    job = cluster.submit(1)
    cluster.fail(FIRST, xid(79), "reboot")
    before = dict(cluster.states)
    cluster.run(600)
    said = "GPU 0000:10:00 Xid 79 (fell off the bus). It would requeue job 1 and try reboot, then power-cycle."
    assert (cluster.events, cluster.states, job.told) == ([(FIRST, "dry run", said)], before, [])


@pytest.mark.parametrize("broken", ["scheduler_answers", "disk_has_room"])
def test_nothing_is_done_or_counted_against_a_node_while_the_scheduler_or_the_disk_fails(broken):
    cluster = Cluster(8)
    cluster.fail(FIRST, xid(119), "reset")
    cluster.run(12)
    setattr(cluster, broken, False)
    cluster.run(HOUR)
    assert cluster.machines[FIRST].received == []
    setattr(cluster, broken, True)
    cluster.run(HOUR)
    assert (cluster.machines[FIRST].received, len(in_service(cluster))) == (["reset", "test"], 8)


def test_a_bmc_that_does_not_answer_ends_in_a_page_which_is_repeated_until_it_gets_through():
    cluster = Cluster(8)
    cluster.bmc_answers = cluster.pager_works = False
    cluster.die(FIRST)
    cluster.run(HOUR)
    cluster.pager_works = True
    cluster.run(600)
    (page,) = cluster.pages
    assert "the power cycle failed: no session" in page


def test_a_node_whose_record_is_lost_waits_for_a_person():
    cluster = Cluster(8)
    cluster.fail(FIRST, xid(79), "reboot")
    cluster.run(60)
    cluster.stored = record.as_bytes(record.Record())
    cluster.restart_service()
    cluster.run(HOUR)
    assert (cluster.machines[FIRST].received, len(cluster.pages), FIRST in in_service(cluster)) == (
        ["reboot"],
        1,
        False,
    )


@pytest.mark.parametrize("seed", range(30))
def test_killed_again_and_again_it_repeats_no_step_and_no_requeue(seed):
    chance, cluster = random.Random(seed), Cluster(12, spare_nodes=1)
    cluster.run(9)
    jobs = [cluster.submit(2), cluster.submit(2)]
    cluster.fail(FIRST, xid(119), "power-cycle")
    cluster.die(THIRD)
    for _ in range(700):
        if cluster.calls_until_kill is None:
            cluster.calls_until_kill = chance.randrange(chance.choice([30, 600]))
        cluster.run(3)
    cluster.calls_until_kill = None
    cluster.run(HOUR)
    assert cluster.machines[FIRST].received == ["reset", "test", "reboot", "test", *CYCLE]
    assert cluster.machines[THIRD].received == ["power-on", "test"]
    assert [(job.phase, job.restarts) for job in jobs] == [("running", 1)] * 2
    assert (len(in_service(cluster)), cluster.pages, cluster.record.moves) == (11, [], {})


def test_a_damaged_or_newer_record_is_refused():
    cluster = Cluster(8)
    cluster.submit(2)
    cluster.fail(FIRST, xid(79))
    cluster.run(9)
    assert record.from_bytes(cluster.stored) == cluster.record
    assert cluster.record.moves
    for damaged in (b"", b"[]", b"\xff", cluster.stored[:-9], cluster.stored.replace(b"reboot", b"reset")):
        with pytest.raises(Refusal, match="is damaged"):
            record.from_bytes(damaged)
    with pytest.raises(Refusal, match="newer Railyard"):
        record.from_bytes(b'{"format": 2}')


def test_a_record_of_format_1_opens():
    stored = record.from_bytes((Path(__file__).parent / "stored/format-1/repair-record.json").read_bytes())
    assert (stored.cases[FIRST].remedies, stored.moves["1"].kept) == (["reboot", "power-cycle"], [SECOND])
