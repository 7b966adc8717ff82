"""The result of a check, with its four levels: pass, warn, unknown and fail."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

# From best to worst. What could not be looked at outranks a warning, so that it never reads as a pass.
LEVELS = ("pass", "warn", "unknown", "fail")
EXIT_STATUS = {"pass": 0, "warn": 0, "fail": 1, "unknown": 2}
REBOOT = "reboot the node"
REBOOT_WHEN_IDLE = "reboot when idle"
REPAIR = "call for repair"


class Result(NamedTuple):
    check: str
    level: str
    text: str = ""
    remedy: str = ""
    # Tells one check's faults apart, as an Xid's code does.
    code: str = ""
    # The bus ids of the GPUs that it is about. An Xid's lacks the function's number.
    gpus: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.text}: {self.remedy}" if self.remedy else self.text


def worst(results: Iterable[Result]) -> str:
    return max((result.level for result in results), key=LEVELS.index, default="pass")


def findings(results: Iterable[Result]) -> list[Result]:
    """The distinct results that did not pass, worst first."""
    return sorted(dict.fromkeys(r for r in results if r.level != "pass"), key=lambda r: -LEVELS.index(r.level))


def summed_up(results: list[Result], **keys: Any) -> dict[str, Any]:
    return {"verdict": worst(results), "findings": [str(result) for result in findings(results)], **keys}
