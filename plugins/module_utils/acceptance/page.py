"""The report as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import Any

from ..hardware import identity
from . import drawings
from .cells import Cell

TITLES = {
    "gpus": "GPU state",
    "burn_in": "Burn-in",
    "same_result": "Same result",
    "dcgm": "DCGM",
    "nccl_node": "NCCL in the node",
    "nccl_pair": "NCCL in a pair",
    "rdma": "RDMA, slowest rail",
    "storage": "Storage",
}
MEANINGS = {
    "pass": "Every check ran and passed.",
    "warn": "Every check ran and none failed, but some need a look.",
    "incomplete": "No check failed, but some did not run.",
    "fail": "Some checks failed.",
}
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { margin-top: 2rem }
header { padding: 1rem 1.25rem; border-radius: 6px } header p { margin: .3rem 0 0 }
table { border-collapse: collapse; width: 100% }
th, td { border: 1px solid #c9ced4; padding: .3rem .6rem; text-align: left }
td, li, th { overflow-wrap: break-word } figure { display: inline-block; margin: 0 1rem 1rem 0; max-width: 100% }
svg { max-width: 100%; height: auto; font-size: 11px } * { print-color-adjust: exact }
.pass { background: #d9f0dd; fill: #d9f0dd } .warn { background: #fdeeb8; fill: #fdeeb8 }
.fail { background: #f7c5c0; fill: #f7c5c0 } .not-run, .incomplete { background: #e4e6e9; fill: #e4e6e9 }
"""
METHOD = (
    "NCCL figures are all_reduce_perf's out-of-place bus bandwidth at the largest message size. RDMA figures are "
    "ib_write_bw's average for 1 MiB messages from host memory. A mark is the higher of the platform's figure and 90% "
    "of the peers' upper quartile. Each node of a slow pair is tried again with a node that passed. Storage is fio "
    "with direct I/O, on up to eight nodes at once."
)


def render(report: Mapping[str, Any]) -> str:
    verdict, nodes = report["verdict"], report["nodes"]
    title = escape(f"{verdict.capitalize()}: acceptance test of {report['cluster']}")
    failed = f" Failed nodes: {', '.join(report['failed_nodes'])}." if report["failed_nodes"] else ""
    scope = f"{len(nodes)} nodes with {report['gpus_per_node']} x {report['gpu_name'] or 'GPU'}"
    if report["left_out"]:
        scope += f", and {len(report['left_out'])} not tested"
    checks = [check for check in TITLES if all(check in row for row in nodes.values())]
    heading = "".join(f"<th>{name}</th>" for name in ("Node", *map(TITLES.get, checks)))
    rows = [f"<tr><th>{escape(node)}</th>{''.join(_cell(row[c]) for c in checks)}</tr>" for node, row in nodes.items()]
    rows.append(f"<tr><th>NCCL on all</th>{_cell(report['nccl_all'], len(checks))}</tr>")
    charts = {TITLES[check]: {node: row[check] for node, row in nodes.items()} for check in ("nccl_node", "nccl_pair")}
    charts["NCCL on all nodes"] = {"all nodes": report["nccl_all"]}
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{STYLE}</style></head><body>
<header class="{escape(verdict)}"><h1>{title}</h1><p>{escape(MEANINGS[verdict] + failed)}</p>
<p>{escape(f"{scope}. {report['time']}")}</p></header>
<h2>Findings</h2><ul>{"".join(f"<li>{escape(line)}</li>" for line in report["findings"] or ["None."])}</ul>
<h2>Nodes and checks</h2><table><tr>{heading}</tr>{"".join(rows)}</table>
<h2>Bus bandwidth</h2>{"".join(drawings.curves(*chart) for chart in charts.items()) or "<p>Not measured.</p>"}
<h2>Fabric</h2>{drawings.fabric(report["leaves"], nodes)}
<h2>Hardware</h2>{_identities(report.get("identities", {})) or "<p>Not recorded.</p>"}
<h2>Method</h2><p>{escape(METHOD)}</p>
</body></html>
"""


def _identities(identities: Mapping[str, identity.Identity]) -> str:
    listed = {
        node: "".join(f"<li>{escape(line)}</li>" for line in identity.lines(each)) for node, each in identities.items()
    }
    return "".join(
        f"<details><summary>{escape(node)}</summary><ul>{items}</ul></details>" for node, items in listed.items()
    )


def _cell(cell: Cell, width: int = 1) -> str:
    text = cell["verdict"] + (f" · {cell['value']:.0f} {cell['unit']}" if "value" in cell else "")
    kind = escape(drawings.css_class(cell["verdict"]))
    return f'<td colspan="{width}" class="{kind}" title="{escape(cell["detail"])}">{escape(text)}</td>'
