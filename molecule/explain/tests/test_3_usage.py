"""Usage and the report, against sreport on the history that the other tests have left.

sreport knows only whole hours, so the history is slowed down in the database: a minute becomes two hours.
"""

import csv
import json
import os
import shutil
import time
from pathlib import Path

import pytest
from explained_jobs import Jobs
from lab_cluster import ROOT, eventually

STRETCH = 120
HOUR = 3600
TIMES = {
    "job": ("time_submit", "time_eligible", "time_start", "time_end"),
    "suspend": ("time_start", "time_end"),
    "event": ("time_start", "time_end"),
}


def iso(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def sql(cluster, statement):
    return cluster.root("ctl", f'mariadb -N slurm_acct_db -e "{statement}"')


@pytest.fixture(scope="module")
def periods(cluster, site):
    """The whole history, and two parts of it whose edges cut through running and suspended jobs."""
    jobs = Jobs(cluster)
    long = jobs.start("-p low -N2 --gpus-per-node=3", user="colleague")
    paused = jobs.start("-w gpu03 --gpus=2")
    jobs.submit("--array=1-4%2 --gpus=1", "sleep 20")
    time.sleep(10)
    cluster.root("ctl", f"scontrol suspend {paused}")
    in_the_pause = time.time() + 32
    time.sleep(35)
    cluster.root("ctl", f"scontrol resume {paused}")
    jobs.requeue(long)
    time.sleep(5)
    cluster.root("ctl", "scancel -u researcher; scancel -u colleague")
    eventually(lambda: not cluster.root("ctl", "squeue -h; sacct -anX -s R"))
    cluster.root("ctl", "systemctl stop railyard-ledger")

    now = int(time.time())
    end = now // HOUR * HOUR - HOUR

    def stretched(moment):
        return int(end - (now - moment) * STRETCH)

    for table, columns in TIMES.items():
        changes = [
            f"{name} = IF({name} > 0, {end} - ({now} - CAST({name} AS SIGNED)) * {STRETCH}, 0)" for name in columns
        ]
        if table == "job":
            changes.append(f"time_suspended = time_suspended * {STRETCH}")
        sql(cluster, f"UPDATE lab_{table}_table SET {', '.join(changes)}")
    noted = "CAST(REGEXP_SUBSTR(system_comment, '(?<=fault_time=)[0-9]+') AS SIGNED)"
    moved = f"REPLACE(system_comment, {noted}, {end} - ({now} - {noted}) * {STRETCH})"
    sql(cluster, f"UPDATE lab_job_table SET system_comment = {moved} WHERE system_comment LIKE '%fault_time=%'")
    start = int(sql(cluster, "SELECT MIN(time_start) FROM lab_event_table")) // HOUR * HOUR
    cluster.root("ctl", f"TZ=UTC sacctmgr -i rollup {iso(start)} {iso(end)}")
    edge = stretched(in_the_pause) // HOUR * HOUR
    return [(start, end), (start + 3 * HOUR, edge), (edge, end)]


def sreport(cluster, report, period, columns):
    times = f"start={iso(period[0])} end={iso(period[1])}"
    shown = cluster.root("ctl", f"TZ=UTC sreport -nP -t seconds -T gres/gpu cluster {report} {times} format={columns}")
    return [line.split("|") for line in shown.splitlines()]


def usage(cluster, period, options):
    return cluster.user(f"railyard-usage --start {iso(period[0])}Z --end {iso(period[1])}Z {options}").stdout


def test_usage_agrees_with_sreport_to_the_second(cluster, periods):
    for period in periods:
        rows = sreport(cluster, "AccountUtilizationByUser", period, "Accounts,Login,Used")
        expected = {(account, user): int(used) for account, user, used in rows if user and int(used)}
        rows = json.loads(usage(cluster, period, "--by account,user --json"))["rows"]
        print(period, expected)
        assert {(row["account"], row["user"]): row["gpu_seconds"] for row in rows} == expected
        assert len(expected) >= 2
    rows = list(csv.DictReader(usage(cluster, periods[0], "--by partition --price 2 --csv").splitlines()))
    assert {row["partition"] for row in rows} == {"gpu", "low"}
    assert all(float(row["cost"]) == pytest.approx(int(row["gpu_seconds"]) / 1800, abs=0.01) for row in rows)
    print(usage(cluster, periods[0], "--by user,partition --price 2"))


def test_the_reports_shares_agree_with_sreport_and_add_up_to_the_capacity(cluster, site, periods):
    start, end = periods[0]
    site(playbook="playbooks/report.yml", report_start=f"{iso(start)}Z", report_end=f"{iso(end)}Z")
    page = next((cluster.scratch / "reports").glob("report-*.html"))
    if folder := os.environ.get("RAILYARD_KEEP_REPORT"):
        shutil.copy(page, Path(folder, "report.html"))
    report = json.loads(page.with_suffix(".json").read_text())
    hours = report["gpu_hours"]
    [row] = sreport(cluster, "Utilization", periods[0], "Allocated,Down,PlannedDown,Reported")
    allocated, down, planned_down, capacity = (int(seconds) / HOUR for seconds in row)
    print(row, hours, report["incidents"])
    assert sum(hours.values()) == pytest.approx(capacity, abs=0.01)
    assert hours["used"] + hours["lost"] == pytest.approx(allocated, abs=0.01)
    assert hours["down"] == pytest.approx(down + planned_down, abs=0.01)
    assert all(value > 0 for value in hours.values())
    assert {"Xid 79 (fell off the bus)"} <= {cause["cause"] for cause in report["causes"]}
    assert "&lt;img src=x" in page.read_text()
    assert "<img" not in page.read_text()
    assert "<b>no power" not in page.read_text()


def test_an_ordinary_user_gets_the_same_report_from_the_accounting_alone(cluster, periods):
    cluster.upload("login", ROOT / "plugins/module_utils", "/opt/trial/railyard/module_utils")
    for name in ("report.py", "errors.py"):
        cluster.write("login", f"/opt/trial/railyard/{name}", (ROOT / "src/railyard" / name).read_text())
    command = (
        "import argparse, railyard.report as r; r.add_arguments(p := argparse.ArgumentParser()); r.main(p.parse_args())"
    )
    start, end = periods[0]
    said = cluster.user(f"PYTHONPATH=/opt/trial python3 -c '{command}' --start {iso(start)}Z --end {iso(end)}Z")
    assert said.rc == 0, said.stderr
    own = json.loads(cluster.user("cat reports/report-*.json").stdout)
    assert own["shares"] == json.loads(next((cluster.scratch / "reports").glob("report-*.json")).read_text())["shares"]


def test_it_can_be_turned_off_and_on(cluster, site, jobs):
    site("--tags", "health", explain_enabled=False)
    assert cluster.user("command -v railyard-job railyard-usage").stdout == ""
    assert cluster.host("gpu01").run("systemctl is-active railyard-recorder").rc != 0
    assert cluster.root("gpu01", "find /usr/local/libexec/railyard -name '*recorder'") == ""
    assert cluster.host("ctl").run("systemctl is-enabled railyard-ledger").rc != 0
    assert cluster.root("ctl", "ls /var/lib/railyard-explain/nodes").count(".json") == 4
    site("--tags", "health")
    jobs.settled(jobs.submit("--gpus=1", "exit 1"), "failed", lambda told: "passed their health" in told["what"])
    assert site().changed_tasks == []
