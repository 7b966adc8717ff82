"""Helpers for saved files that hold several runs of a tool, with other text around them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from ..verdicts import Result

MAX_BROKEN_DOCUMENTS = 100
_OBJECT = re.compile(r'\{\s*"')
# Matches a piece of XML or JSON, nvidia-smi's plain output or an error message, but not a prompt or a host name.
_SUSPICIOUS = re.compile(
    r'</\w+>|<(?:\?xml|nvidia_smi_log|gpu )|"\s*:\s*["\d{\[]|^\s*\{\s*("|$)|NVSMI LOG'
    r"|(?<![\w./-])(?:errors?|fail(?:s|ed|ure)?|unable|cannot|couldn't|not found|no devices|no route|refused|denied"
    r"|timed out|killed|segmentation fault)(?![\w/-]|\.\w)",
    re.IGNORECASE,
)


def json_documents(text: str) -> tuple[list[dict[str, Any]], str]:
    """Every whole JSON object, and the text that is part of none."""
    documents, rest, position, broken = [], [], 0, 0
    decoder = json.JSONDecoder(strict=False)
    while broken < MAX_BROKEN_DOCUMENTS and (found := _OBJECT.search(text, position)):
        rest.append(text[position : found.start()])
        try:
            document, position = decoder.raw_decode(text, found.start())
            documents.append(document)
        except (ValueError, RecursionError):
            # The next document begins a line. What lies before it is the rest of this one.
            following = text.find("\n{", found.start())
            position, broken = following if following > 0 else len(text), broken + 1
            rest.append(text[found.start() : position])
    return documents, "\n".join([*rest, text[position:]])


def judge_rest(check: str, rest: str) -> list[Result]:
    """Gives unknown if the text outside the whole runs holds a piece of a run or an error message."""
    line = next((line for line in rest.splitlines() if _SUSPICIOUS.search(line)), None)
    return [Result(check, "unknown", f"a part of the file is no whole run: {line.strip()[:120]}")] if line else []


def of_runs(runs: Sequence[list[Result]]) -> list[Result]:
    """Joins the results of all runs. If there are several, each finding says which run it is from."""
    if len(runs) == 1:
        return runs[0]
    return [
        result if result.level == "pass" else result._replace(text=f"run {number}: {result.text}")
        for number, results in enumerate(runs, 1)
        for result in results
    ]
