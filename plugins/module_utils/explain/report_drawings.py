"""The report's timeline, as inline SVG."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from html import escape
from itertools import groupby
from typing import Any

from .timeline import COLUMNS, Row

LEFT, TOP, WIDTH = 150, 4, 4 * COLUMNS
SHADES = 5
TICKS = 6
# The longest are drawn. The JSON has them all.
MOST_INCIDENTS = 3000


def timeline(report: Mapping[str, Any]) -> str:
    rows: Sequence[Row] = report["timeline"]
    pitch = 26 if len(rows) <= 16 else 13
    bottom = TOP + pitch * len(rows)
    parts = [part for index, row in enumerate(rows) for part in _row(row, TOP + index * pitch, pitch)]
    parts += [*_incidents(report, pitch), *_axis(report, bottom)]
    box = f'viewBox="0 0 {LEFT + WIDTH + 2} {bottom + 24}"'
    return f'<svg role="img" aria-label="Use and outages of the nodes over time" {box}>{"".join(parts)}</svg>'


def _row(row: Row, top: int, pitch: int) -> Iterator[str]:
    names = row["nodes"]
    label = names[0][-22:] if len(names) == 1 else f"{names[0][-10:]} – {names[-1][-10:]}"  # noqa: RUF001
    yield f'<text x="{LEFT - 6}" y="{top + pitch / 2 + 3}" text-anchor="end">{escape(label)}</text>'
    yield f'<rect class="idle" x="{LEFT}" y="{top}" width="{WIDTH}" height="{pitch - 1}"/>'
    left = LEFT
    for shade, columns in groupby(-(-percent * SHADES // 100) for percent in row["used"]):
        width = len(list(columns)) * WIDTH // COLUMNS
        if shade:
            shape = f'x="{left}" y="{top}" width="{width}" height="{pitch - 1}"'
            yield f'<rect class="used" {shape} opacity="{shade / SHADES:g}"/>'
        left += width


def _incidents(report: Mapping[str, Any], pitch: int) -> Iterator[str]:
    start, end = datetime.fromisoformat(report["start"]), datetime.fromisoformat(report["end"])

    def x(moment: str | None) -> float:
        within = min(max(datetime.fromisoformat(moment), start), end) if moment else end
        return LEFT + WIDTH * ((within - start) / (end - start))

    places: dict[str, tuple[float, float]] = {}
    for index, row in enumerate(report["timeline"]):
        height = max((pitch - 1) / len(row["nodes"]), 3)
        step = (pitch - 1 - height) / max(len(row["nodes"]) - 1, 1)
        places |= {name: (TOP + index * pitch + step * place, height) for place, name in enumerate(row["nodes"])}
    drawn = sorted(report["incidents"], key=lambda each: (each["is_fault"], each["down_gpu_hours"]))[-MOST_INCIDENTS:]
    for incident in drawn:
        (top, height), left = places[incident["node"]], x(incident["start"])
        shape = f'x="{left:.1f}" y="{top:.1f}" width="{max(x(incident["end"]) - left, 2):.1f}" height="{height:.1f}"'
        title = escape(f"{incident['node']}, from {incident['start'][:16]}: {incident['reason'][:200]}")
        yield f'<rect class="{"down" if incident["is_fault"] else "planned"}" {shape}><title>{title}</title></rect>'


def _axis(report: Mapping[str, Any], bottom: int) -> Iterator[str]:
    start, end = datetime.fromisoformat(report["start"]), datetime.fromisoformat(report["end"])
    form = "%Y-%m-%d" if (end - start).days >= TICKS else "%d %b %H:%M"
    for tick in range(TICKS + 1):
        left, label = LEFT + WIDTH * tick // TICKS, (start + (end - start) * tick / TICKS).strftime(form)
        anchor = {0: "start", TICKS: "end"}.get(tick, "middle")
        yield f'<path d="M{left} {bottom}v5" stroke="#57606a"/>'
        yield f'<text x="{left}" y="{bottom + 17}" text-anchor="{anchor}">{label}</text>'
