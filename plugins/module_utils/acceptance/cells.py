"""One check's outcome on one node, as the report has it."""

from __future__ import annotations

from typing import TypedDict

from ..verdicts import Result, findings, worst

NOT_RUN = "not run"
VERDICTS = ("pass", "warn", NOT_RUN, "fail")


class Cell(TypedDict, total=False):
    verdict: str
    detail: str
    value: float
    unit: str
    mark: float | None
    # Message sizes in bytes with their bandwidths.
    curve: list[tuple[int, float]]
    rails: dict[str, float]
    slow_rails: list[str]
    partner: str
    # The fault may be the partner's.
    unclear: bool


def not_run(reason: str) -> Cell:
    return Cell(verdict=NOT_RUN, detail=reason)


def of_results(results: list[Result]) -> Cell:
    level = worst(results)
    return Cell(verdict=NOT_RUN if level == "unknown" else level, detail="; ".join(map(str, findings(results))))


def measured(value: float, unit: str, mark: float | None) -> Cell:
    if mark is None:
        verdict, detail = "warn", f"{value:.1f} {unit}, with no figure or peer to hold it to"
    else:
        verdict, detail = "pass" if value >= mark else "fail", f"{value:.1f} {unit}; the mark is {mark:.1f}"
    return Cell(verdict=verdict, detail=detail, value=value, unit=unit, mark=mark)
