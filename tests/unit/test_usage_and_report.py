"""Reading a period from the accounting, railyard-usage and the report."""

import csv
import io
import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_accounting import DAY, START, History

from plugins.module_utils.errors import Refusal
from plugins.module_utils.explain import incidents, period, report, report_page, report_sources, run_note, usage
from plugins.module_utils.explain.period import Period
from plugins.module_utils.explain.timeline import COLUMNS, Timeline
from plugins.module_utils.repair import lemons
from plugins.module_utils.slurm import client, history
from plugins.module_utils.slurm.history import Outage, Run, Size

MARCH = ["--start", "2026-03-01T00:00Z", "--end", "2026-03-31T00:00Z"]
XID = "railyard health: GPU 0000:1a:00 Xid 79 (fell off the bus): reboot the node"


def run(start, end, gpus=8, nodes="n1", state="COMPLETED", note=None, span=(0, 10**9), **more):
    comment = run_note.as_text({"1": note}) if note else ""
    plain = Run("1", "ann", "lab", "gpu", state, start, end, Period(*span).overlap(start, end), gpus, nodes)
    return plain._replace(system_comment=comment, key="1", **more)


def built(runs=(), outages=(), span=(0, 36000), nodes=2, known=None):
    names = [f"n{number + 1}" for number in range(nodes)]
    sources = report.Sources("lab", runs, outages, [Size(0, 0, 8 * nodes, names)], dict.fromkeys(names, 8), known or {})
    return report.build(Period(*span), sources, 60)


@pytest.fixture
def march(monkeypatch):
    made = History(nodes=16, records=900)
    monkeypatch.setattr(client, "ask", made.ask)
    return made


@given(st.lists(st.tuples(st.just("7"), st.text(), st.text())))
def test_no_text_of_a_users_can_forge_or_break_a_row(rows):
    shown = "".join("".join(f"{text}<0a1b2c3d>" for text in row) + "\n" for row in rows)
    assert list(map(tuple, client.split_rows(shown, "<0a1b2c3d>", 3))) == rows


@pytest.mark.parametrize("shown", ["1#a#b#\n2#a", "1#a#\n", "1#a#b#c#\n", "sacct: fatal\n"])
def test_a_damaged_answer_is_refused_and_not_taken_for_a_quiet_period(shown):
    with pytest.raises(Refusal):
        list(client.split_rows(shown, "#", 3))


@pytest.mark.parametrize(
    ("resources", "gpus"),
    [("gres/gpu:h100=4,gres/gpu=4", 4), ("gres/gpu:a=1,gres/gpu:b=2", 3), ("cpu=2,gres/gpumem=9,gres/gpuutil=9", 0)],
)
def test_gpus_count_once_however_a_site_tracks_them(resources, gpus):
    assert history.gpus_in(resources) == gpus


@given(st.integers(0, 29 * DAY), st.integers(1, 10 * DAY))
def test_every_run_counts_once_with_its_part_of_the_period(offset, length):
    made, span = History(nodes=4, records=60), Period(START + offset, START + offset + length)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "ask", made.ask)
        found = sorted((each.key, each.seconds) for each in history.runs(*span) if each.seconds)
    assert found == sorted((row[0], held) for row in made.rows if (held := span.overlap(row[3], row[4])))


def test_a_requeued_run_finds_its_note_in_a_later_record(monkeypatch):
    made, note = History(nodes=1, records=1), run_note.RunNote(fault_node="n1", fault_hit=1)
    later = ("9", "1", "PENDING", START + 9, 0, 8, "", "", run_note.as_text({"1": note}), "", "")
    made.by_job["1"].append(later)
    monkeypatch.setattr(client, "ask", made.ask)
    [found] = history.with_later_comments([run(0, 9, state="REQUEUED")])
    assert run_note.read(found.system_comment)["1"] == note


def test_usage_comes_as_a_table_csv_and_json_with_the_same_sums(march, capsys):
    seconds = sum(row[5] * (row[4] - row[3]) for row in march.rows)
    assert usage.main([*MARCH, "--json", "--by", "User, partition"]) == 0
    assert sum(row["gpu_seconds"] for row in json.loads(capsys.readouterr().out)["rows"]) == seconds
    usage.main([*MARCH, "--csv", "--price", "2"])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert sum(float(row["cost"]) for row in rows) == pytest.approx(seconds / 1800, abs=0.1)
    usage.main(MARCH)
    assert capsys.readouterr().out.splitlines()[-1].split() == ["Total", "900", f"{seconds / 3600:,.2f}", "100.0%"]


@pytest.mark.parametrize("name", ["=cmd|'/c calc'!A1", "+1", "-1", "@a", "\t=1", "0042", "1e5"])
def test_a_name_stays_text_in_a_spreadsheet(name):
    shown = usage.as_csv(usage.add_up([run(0, 60, account=name)], ["account"]), ["account", "runs"])
    assert list(csv.reader(io.StringIO(shown)))[1] == [f"'{name}", "1"]


@pytest.mark.parametrize("words", [["--by", "colour"], ["--price", "$2"], ["--price", "nan"], ["--csv", "--json"]])
def test_usage_refuses_bad_options(words):
    with pytest.raises(SystemExit, match="2"):
        usage.main(words)


@pytest.mark.parametrize(
    ("start", "end", "complaint"),
    [
        ("March", None, "not a time"),
        ("2026-02-30", None, "not a time"),
        ("1d", "2d", "empty"),
        ("1970-01-02", None, "years"),
    ],
)
def test_a_bad_period_is_refused(start, end, complaint):
    with pytest.raises(Refusal, match=complaint):
        period.parse(start, end, START)


def test_a_period_never_reaches_into_the_future():
    assert period.parse("2w", "2099-01-01", START) == (START - 14 * DAY, START)


def test_without_slurm_or_its_database_the_error_says_so(monkeypatch, tmp_path):
    with pytest.raises(Refusal, match="login node"):
        client.ask(["no-such-command-of-slurms"])
    with pytest.raises(Refusal, match="slurmdbd does not answer"):
        client.ask(["sh", "-c", "echo 'sacct: error: Problem talking to the database' >&2; exit 1"])


spells = st.lists(
    st.tuples(st.sampled_from(["idle", "job", "down"]), st.integers(2, 40), st.integers(1, 8)), max_size=12
)


@given(st.tuples(spells, spells), st.integers(0, 100), st.integers(1, 300))
def test_the_shares_are_those_of_a_count_minute_by_minute(nodes, first, minutes):
    span, runs, outages = (first * 60, (first + minutes) * 60), [], []
    expected = {"job": 0, "down": 0}
    for name, listed in zip(("n1", "n2"), nodes, strict=True):
        now = 0
        for kind, length, gpus in listed:
            if kind == "job":
                runs.append(run(now * 60, (now + length) * 60, gpus, name, span=span))
            elif kind == "down":
                outages.append(Outage(name, now * 60, (now + length) * 60, gpus := 8, "DOWN", "Not responding"))
            if kind != "idle":
                expected[kind] += gpus * sum(first <= minute < first + minutes for minute in range(now, now + length))
            now += length
    made = built(runs, outages, span)
    idle = 16 * minutes - sum(expected.values())
    shares = {"used": expected["job"], "down": expected["down"], "idle": idle, "lost": 0}
    assert made["gpu_hours"] == pytest.approx({key: value / 60 for key, value in shares.items()}, abs=1e-3)
    assert sum(made["gpu_hours"].values()) == pytest.approx(made["capacity_gpu_hours"], abs=1e-3)


def test_a_job_that_runs_on_a_drained_node_is_not_also_down():
    made = built([run(0, 7200, gpus=2)], [Outage("n1", 3600, 10800, 8, "DRAIN", XID)])
    assert (made["gpu_hours"]["used"], made["gpu_hours"]["down"]) == (4, 14)


@pytest.mark.parametrize(
    ("ended", "lost"),
    [
        (run(0, 18000, state="NODE_FAIL"), 4),
        (run(0, 900, state="NODE_FAIL"), 2),
        (run(0, 18000, state="CANCELLED", note=run_note.RunNote(fault_hit=1, fault_fatal=1, fault_time=14400)), 12),
        (run(0, 18000, state="FAILED", note=run_note.RunNote(fault_node="n1", fault_time=17990)), 0),
        (run(0, 18000, state="FAILED"), 0),
    ],
)
def test_only_a_run_that_a_fault_ended_has_lost_work(ended, lost):
    made = built([ended], [Outage("n1", ended.end, 0, 8, "DRAIN", XID)])
    assert made["gpu_hours"]["lost"] == lost


def test_shared_gpus_are_pointed_out():
    assert "negative" in built([run(0, 36000), run(0, 36000)], nodes=1)["caveats"][0]


def test_a_repair_is_one_fault_with_its_first_cause_and_planned_work_is_none():
    outages = [
        Outage("n1", 3600, 4000, 8, "DRAIN", "railyard repair: reboot started: x (order 3)"),
        Outage("n1", 4000, 4500, 8, "DOWN", "Node unexpectedly rebooted"),
        Outage("n1", 4500, 7200, 8, "DRAIN", "railyard repair: test done: passed (order 4)"),
        Outage("n1", 7200, 10800, 8, "DRAIN", "railyard spare: it waits"),
        Outage("n2", 100, 200, 8, "DRAIN", "railyard upgrade: its driver"),
        Outage("n2", 200, 550, 8, "DOWN*", "Not responding"),
    ]
    made = built(outages=outages, known={"n1": [incidents.KnownFault(3000, XID[17:])]})
    assert made["causes"] == [{"cause": "Xid 79 (fell off the bus)", "faults": 1, "nodes": 1, "down_gpu_hours": 8}]
    assert made["planned_down_gpu_hours"] == 9
    assert (made["reliability"]["hours_between_faults"], made["reliability"]["median_hours_to_repair"]) == (10, 1)


def test_a_lemon_is_named_but_not_a_node_that_only_does_most_of_the_work():
    outages = [Outage("n1", hour * 3600, hour * 3600 + 60, 8, "DOWN", XID) for hour in range(6)]
    others = [run(0, 30000, nodes="n[2-16]", gpus=120)]
    assert [each["node"] for each in built(others, outages, nodes=16)["lemons"]] == ["n1"]
    assert built([run(0, 30000)], outages, nodes=16)["lemons"] == []
    assert 0.4 < lemons.chance_of_at_least(2000, 20000, 0.1) < 0.6


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(1, 999)), max_size=8))
def test_the_timeline_holds_exactly_the_time_that_was_used(runs):
    timeline, clipped = Timeline(Period(0, 1000)), [(start, min(start + length, 1000)) for start, length in runs]
    for start, end in clipped:
        timeline.add(["n1"], start, end, 2)
    assert sum(timeline.gpus_in_use("n1")) * 1000 / COLUMNS == pytest.approx(2 * sum(b - a for a, b in clipped))


def test_users_text_adds_no_element_or_attribute_to_the_page(march):
    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            seen.update([tag, *dict(attributes)])

    seen, page = set(), report_page.render(report_sources.make_report(*MARCH[1::2], 60))
    Tags().feed(page)
    assert "&lt;script&gt;" in page
    assert "&lt;img src=x" in page
    assert "svg" in seen
    assert not seen & {"script", "img", "src", "href", "onerror"}


def test_hidden_events_give_a_labelled_estimate_and_a_silent_database_no_report(march, monkeypatch):
    def answering(complaint):
        def ask(argv):
            if argv[0] == "sacctmgr":
                raise Refusal(complaint)
            return march.ask(argv)

        monkeypatch.setattr(client, "ask", ask)
        return report_sources.make_report(*MARCH[1::2], 60)

    made = answering("Error with request: Access/permission denied")
    assert (made["capacity_gpu_hours"], made["caveats"]) == (128 * 720, [report_sources.HIDDEN_EVENTS])
    with pytest.raises(Refusal, match="Connection refused"):
        answering("Connection refused")


def test_a_cluster_that_does_not_track_gpus_is_told_how_to():
    with pytest.raises(Refusal, match="AccountingStorageTRES"):
        built(nodes=0)
