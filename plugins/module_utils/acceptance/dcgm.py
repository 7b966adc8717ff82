"""The verdict on `dcgmi diag -j`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ..health.verdicts import Result

TOP_KEYS = ("DCGM Diagnostic", "DCGM GPU Diagnostic")
PERSISTENCE_MODE_OFF = 29


def judge(text: str) -> list[Result]:
    try:
        document = json.JSONDecoder().raw_decode(text[text.index("{") :])[0]
        report = next(document[key] for key in TOP_KEYS if key in document)
        if error := report.get("runtime_error") or document.get("runtime_error"):
            return [Result("dcgm", "unknown", f"the diagnostic could not run: {error}")]
        tests = [test for category in report["test_categories"] for test in category["tests"]]
        results = [result for test in tests for result in _judge_test(test)]
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        return [Result("dcgm", "unknown", "this is not the whole output of dcgmi diag -j")]
    if all(result.code == "skipped" for result in results):
        return [Result("dcgm", "unknown", "no test was run")]
    return results


def _judge_test(test: dict[str, Any]) -> Iterator[Result]:
    rows, summary = list(test.get("results") or []), test.get("test_summary")
    if summary and (summary.get("warnings") or summary["status"] not in {row["status"] for row in rows}):
        rows.append(summary)
    for row in rows:
        gpu = next((row[key] for key in ("entity_id", "gpu_id", "gpu_ids") if key in row), None)
        where = test["name"] + (f" on GPU {gpu}" if gpu is not None else "")
        warnings = row.get("warnings") or []
        warnings = [each if isinstance(each, dict) else {"warning": each} for each in _as_list(warnings)]
        said = " ".join(str(warning.get("warning", "")) for warning in warnings)
        status = row["status"].lower()
        if status in ("skip", "not run"):
            yield Result("dcgm", "warn", f"{test['name']} was skipped", code="skipped")
        elif status == "fail":
            is_setting = bool(warnings) and all(each.get("error_id") == PERSISTENCE_MODE_OFF for each in warnings)
            is_setting = is_setting or test["name"] == "Persistence Mode"
            yield Result("dcgm", "warn" if is_setting else "fail", f"{where} failed. {said}".strip())
        else:
            yield Result("dcgm", status if status in ("pass", "warn") else "unknown", f"{where}: {said or status}")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
