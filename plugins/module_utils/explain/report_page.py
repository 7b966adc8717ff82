"""The report as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from . import report_drawings, words
from .report import SHARES, Report, headline

MOST_ROWS = 12
LABELS = {"used": "Used", "idle": "Idle", "down": "Down", "lost": "Lost to faults (estimate)"}
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; margin: .2rem 0 1rem } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
.quiet { color: #57606a; margin: .3rem 0 } .caveat { background: #fdeeb8; padding: .5rem .8rem }
.bar { display: flex; height: 1.6rem; overflow: hidden; border-radius: 4px }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)); gap: 1rem; margin: 1rem 0 }
dd { margin: 0; color: #57606a } dd b { display: block; font-size: 1.6rem; color: #1b1f24 }
i { display: inline-block; width: .8em; height: .8em; margin-right: .35em } .quiet i { margin-left: .8em }
table { border-collapse: collapse; width: 100% } th, td { border-bottom: 1px solid #d8dce1; padding: .3rem .6rem }
th, td { text-align: left } td { overflow-wrap: anywhere; unicode-bidi: isolate; min-width: 5em }
.number { text-align: right; font-variant-numeric: tabular-nums }
svg { width: 100%; font-size: 10px; shape-rendering: crispEdges } * { print-color-adjust: exact }
.used { background: #4a8bd0; fill: #4a8bd0 } .idle { background: #e4e6e9; fill: #e4e6e9 }
.down { background: #b3261e; fill: #b3261e } .lost { background: #f0a020 }
.planned { background: #3c4249; fill: #3c4249 }
"""
METHOD = (
    "The capacity is the GPUs that Slurm had, times the period. A GPU counts as used while a job holds it, however "
    "busy it is. It is down while Slurm records its node as down or drained. Lost time is an estimate: for each run "
    "that a fault ended, the time from its last checkpoint to its end, assuming a checkpoint every {minutes} minutes. "
    "An outage counts as a fault unless its reason speaks of planned work, such as maintenance or an upgrade. A node "
    "is named when chance cannot explain its faults, given its share of the work. A table shows at most {rows} rows."
)
RUN_COLUMNS = {"job": "Job", "name": "Name", "user": "User"}


def render(report: Report) -> str:
    title = escape(f"GPU time of {report['cluster']}")
    start, end = (report[edge][:16].replace("T", " ") for edge in ("start", "end"))
    scope = f"{start} to {end} (UTC{report['end'][19:]}) · {words.counted(report['nodes'], 'node')}"
    scope += f" · {_number(report['capacity_gpu_hours'])} GPU hours · {words.counted(report['runs'], 'run')} of jobs"
    method = METHOD.format(minutes=report["estimates"]["lost"]["checkpoint_minutes"], rows=MOST_ROWS)
    sections = {
        "Nodes over time": _timeline(report),
        "Faults": _faults(report),
        "Nodes that fail more than their share": _table(
            report["lemons"], {"node": "Node", "cause": "Usual cause", "faults": "Faults", "expected": "Expected"}
        ),
        "Longest outages from faults": _longest_outages(report),
        "Runs that a fault ended": _table(
            report["hit_runs"]["costliest"], RUN_COLUMNS | {"fault": "Fault", "gpu_hours": "GPU hours lost (estimate)"}
        ),
        "Jobs that held idle GPUs": _idle_gpus(report["idle_gpus"]),
        "Accounts": _table(report["accounts"], {"account": "Account", "gpu_hours": "GPU hours"}),
        "Method": f'<p class="quiet">{escape(method)}</p>',
    }
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{STYLE}</style></head><body>
<p class="quiet">{title} · {escape(scope)}</p><h1>{escape(headline(report))}</h1>{_shares(report)}
{"".join(f'<p class="caveat">{escape(caveat)}</p>' for caveat in report["caveats"])}
{"".join(f"<h2>{heading}</h2>{content}" for heading, content in sections.items())}
</body></html>
"""


def _shares(report: Report) -> str:
    segments = "".join(f'<div class="{key}" style="width:{max(report["shares"][key], 0):.3%}"></div>' for key in SHARES)
    details = {key: f"{_number(report['gpu_hours'][key])} GPU hours" for key in SHARES}
    details["down"] += f", {_number(report['planned_down_gpu_hours'])} of them planned"
    tiles = (
        _tile(f'<i class="{key}"></i>{LABELS[key]}', words.percent(report["shares"][key]), details[key])
        for key in SHARES
    )
    return f'<div class="bar">{segments}</div><dl>{"".join(tiles)}</dl>'


def _tile(label: str, figure: str, detail: str) -> str:
    return f"<div><dt>{label}</dt><dd><b>{figure}</b>{detail}</dd></div>"


def _timeline(report: Report) -> str:
    size = max((len(row["nodes"]) for row in report["timeline"]), default=1)
    keys = {
        "used": "held by jobs (darker is more)",
        "idle": "idle",
        "down": "down from a fault",
        "planned": "planned work",
    }
    legend = "".join(f'<i class="{key}"></i>{text}' for key, text in keys.items())
    each_row = "one node" if size == 1 else f"{size} nodes"
    return f'{report_drawings.timeline(report)}<p class="quiet">Each row is {each_row}.{legend}</p>'


def _faults(report: Report) -> str:
    figures = report["reliability"]

    def time_of(key: str) -> str:
        return "unknown" if figures[key] is None else words.duration(figures[key] * 3600)

    if not report["causes"]:
        return "<p>None.</p>"
    rate = f"{_number(figures['faults_per_1000_node_days'])} per 1,000 node-days"
    tiles = [
        _tile("Faults", f"{figures['faults']:,}", f"{figures['unrepaired']:,} not repaired by the period's end"),
        _tile("Time between faults", time_of("hours_between_faults"), rate),
        _tile("Median time to repair", time_of("median_hours_to_repair"), f"mean: {time_of('mean_hours_to_repair')}"),
        _tile("Runs that they ended", f"{report['hit_runs']['count']:,}", ""),
    ]
    columns = {"cause": "Cause", "faults": "Faults", "nodes": "Nodes", "down_gpu_hours": "GPU hours down"}
    return f"<dl>{''.join(tiles)}</dl>{_table(report['causes'], columns)}"


def _longest_outages(report: Report) -> str:
    faults = sorted(
        (each for each in report["incidents"] if each["is_fault"]), key=lambda each: -each["down_gpu_hours"]
    )
    rows = [each | {"start": each["start"][:16].replace("T", " ")} for each in faults[:MOST_ROWS]]
    return _table(rows, {"node": "Node", "start": "From", "reason": "Reason", "down_gpu_hours": "GPU hours down"})


def _idle_gpus(idle: Mapping[str, Any]) -> str:
    if not idle["sampled_runs"]:
        return "<p>Not known. Only Railyard's recorder on the nodes measures how busy a job's GPUs are.</p>"
    summary = f"{_number(idle['gpu_hours'])} of the used GPU hours were on GPUs that no sample found busy"
    columns = RUN_COLUMNS | {"idle_gpus": "Idle GPUs", "gpu_hours": "GPU hours (estimate)"}
    table = _table(idle["costliest"], columns) if idle["costliest"] else ""
    return f"<p>An estimated {summary}, among {words.counted(idle['sampled_runs'], 'sampled run')}.</p>{table}"


def _table(rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str]) -> str:
    if not rows:
        return "<p>None.</p>"
    kinds = {key: "" if isinstance(rows[0][key], str) else ' class="number"' for key in columns}

    def cell(row: Mapping[str, Any], key: str) -> str:
        return f"<td{kinds[key]}>{_number(row[key]) if kinds[key] else escape(words.printable(row[key][:200]))}</td>"

    heading = "".join(f"<th{kinds[key]}>{label}</th>" for key, label in columns.items())
    body = "".join(f"<tr>{''.join(cell(row, key) for key in columns)}</tr>" for row in rows[:MOST_ROWS])
    return f"<table><tr>{heading}</tr>{body}</table>"


def _number(value: float) -> str:
    if isinstance(value, int) or abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 1 else f"{value:.2f}"
