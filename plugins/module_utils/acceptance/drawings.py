"""The report's charts, as inline SVG."""

from __future__ import annotations

import math
from collections.abc import Mapping
from html import escape

from .cells import VERDICTS, Cell

RED, BLUE, GREY = "#b3261e", "#2f6db5", "#8a929b"
LEFT, TOP, WIDTH, HEIGHT = 40, 12, 270, 170
BOX_WIDTH, BOX_HEIGHT, BOXES_PER_ROW, BOXES_LEFT = 104, 44, 8, 170


def css_class(verdict: str) -> str:
    return verdict.replace(" ", "-")


def curves(title: str, cells: Mapping[str, Cell]) -> str:
    drawn = {name: cell for name, cell in cells.items() if cell.get("curve")}
    if not drawn:
        return ""
    sizes = sorted({max(size, 1) for cell in drawn.values() for size, _ in cell["curve"]})
    mark = max(cell.get("mark") or 0 for cell in drawn.values())
    top = max(1, mark, *(value for cell in drawn.values() for _, value in cell["curve"])) * 1.05
    span = math.log2(sizes[-1] / sizes[0]) or 1

    def x(size: int) -> str:
        return f"{LEFT + WIDTH * math.log2(max(size, 1) / sizes[0]) / span:.1f}"

    def y(value: float) -> str:
        return f"{TOP + HEIGHT * (1 - value / top):.1f}"

    parts = [f'<path d="M{LEFT} {TOP}v{HEIGHT}h{WIDTH}" fill="none" stroke="{GREY}"/>']
    step = 10 ** math.floor(math.log10(top / 2))
    step *= 1 if top / step <= 6 else 2 if top / step <= 12 else 5
    parts += [_text(LEFT - 5, y(n * step), f"{n * step:g}", "end") for n in range(int(top / step) + 1)]
    parts += [_text(x(size), TOP + HEIGHT + 15, _size(size), "middle") for size in sizes[:: -max(1, len(sizes) // 3)]]
    if mark:
        parts.append(f'<path d="M{LEFT} {y(mark)}h{WIDTH}" stroke="#000" stroke-dasharray="4 3"/>')
        parts.append(_text(LEFT + 4, float(y(mark)) - 4, f"mark {mark:.0f}"))
    for name, cell in sorted(drawn.items(), key=lambda item: item[1]["verdict"] == "fail"):
        points = " ".join(f"{x(size)},{y(value)}" for size, value in cell["curve"])
        colour = RED if cell["verdict"] == "fail" else BLUE
        line = f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5">'
        parts.append(f"{line}<title>{escape(name)}</title></polyline>")
    caption = f"{title}, in GB/s"
    if any(cell["verdict"] == "fail" for cell in drawn.values()):
        caption += ". Red failed"
    return _figure(LEFT + WIDTH + 25, TOP + HEIGHT + 22, parts, caption)


def fabric(leaves: Mapping[str, list[str]], nodes: Mapping[str, Mapping[str, Cell]]) -> str:
    placed = {node for members in leaves.values() for node in members}
    groups = {**leaves, "switch not known": [node for node in nodes if node not in placed]}
    parts, top, last = [], 4, 0
    for leaf, members in groups.items():
        if not (tested := [node for node in members if node in nodes]):
            continue
        last = top + 14
        parts.append(f'<path d="M8 {last}H{BOXES_LEFT}" stroke="{GREY}"/>')
        parts.append(f'<rect x="20" y="{top}" width="130" height="28" rx="4" fill="#fff" stroke="{GREY}"/>')
        parts.append(_text(85, top + 18, leaf[-20:], "middle"))
        for index, node in enumerate(tested):
            row, column = divmod(index, BOXES_PER_ROW)
            parts += _node(BOXES_LEFT + column * (BOX_WIDTH + 6), top + row * (BOX_HEIGHT + 6), node, nodes[node])
        top += math.ceil(len(tested) / BOXES_PER_ROW) * (BOX_HEIGHT + 6) + 10
    parts.append(f'<path d="M8 18V{max(18, last)}" stroke="{GREY}" stroke-width="3"/>')
    caption = "Nodes by leaf switch, coloured by their network checks. Each bar is a rail; red is slow."
    return _figure(BOXES_LEFT + BOXES_PER_ROW * (BOX_WIDTH + 6), top, parts, caption)


def _node(left: int, top: int, name: str, row: Mapping[str, Cell]) -> list[str]:
    verdict = max((row[check]["verdict"] for check in ("nccl_pair", "rdma")), key=VERDICTS.index)
    box = f'x="{left}" y="{top}" width="{BOX_WIDTH}" height="{BOX_HEIGHT}" rx="4" stroke="{GREY}"'
    parts = [f'<rect {box} class="{escape(css_class(verdict))}"><title>{escape(name)}</title></rect>']
    parts.append(_text(left + BOX_WIDTH / 2, top + 17, name[-16:], "middle"))
    rails = row["rdma"].get("rails", {})
    for index, (rail, gbps) in enumerate(rails.items()):
        pitch = (BOX_WIDTH - 12) / len(rails)
        colour = RED if rail in row["rdma"]["slow_rails"] else BLUE
        shape = (
            f'x="{left + 7 + index * pitch:.1f}" y="{top + 26}" width="{pitch * 0.75:.1f}" height="11" fill="{colour}"'
        )
        parts.append(f"<rect {shape}><title>{escape(rail)}: {gbps:.0f} Gb/s</title></rect>")
    return parts


def _size(size: int) -> str:
    power = min(3, int(math.log2(size) // 10))
    return f"{size / 1024**power:.3g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _text(x: float | str, y: float | str, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _figure(width: int, height: int, parts: list[str], caption: str) -> str:
    svg = f'<svg role="img" width="{width}" height="{height}" viewBox="0 0 {width} {height}">{"".join(parts)}</svg>'
    return f"<figure>{svg}<figcaption>{escape(caption)}</figcaption></figure>"
