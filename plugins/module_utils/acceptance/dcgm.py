"""The verdict on `dcgmi diag -j`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..health import saved_output
from ..verdicts import Result, worst

TOP_KEYS = ("DCGM Diagnostic", "DCGM GPU Diagnostic")
PERSISTENCE_MODE_OFF = 29
INCOMPLETE = Result("dcgm", "unknown", "this is not the whole output of dcgmi diag -j")


def judge(text: str) -> list[Result]:
    documents, rest = saved_output.json_documents(text)
    if not documents:
        return [INCOMPLETE]
    runs = [run for document in documents for run in _judge_document(document)]
    return saved_output.of_runs(runs) + saved_output.judge_rest("dcgm", rest)


def _judge_document(document: dict[str, Any]) -> list[list[Result]]:
    """The results of each run in the document. With --iterations there are several."""
    if "iterations" not in document:
        return [_judge_run(document)]
    runs = [_judge_run(run) for run in _as_list(document["iterations"])] or [[INCOMPLETE]]
    # A failed round ends the rounds, so the last one should show why.
    is_explained = worst(runs[-1]) == "unknown" or any(result.code == "failed" for result in runs[-1])
    if document.get("Overall Result") == "Fail" and not is_explained:
        runs[-1].append(Result("dcgm", "fail", f"the diagnostic failed. {document.get('Warning', '')}".strip()))
    return runs


def _judge_run(document: Any) -> list[Result]:
    try:
        report = next(document[key] for key in TOP_KEYS if key in document)
        error = report.get("runtime_error") or document.get("runtime_error")
        categories = (report.get("test_categories") or []) if error else report["test_categories"]
        results = [result for category in categories for test in category["tests"] for result in _judge_test(test)]
    except (LookupError, TypeError, AttributeError, StopIteration):
        return [INCOMPLETE]
    if error:
        failed = [result for result in results if result.level == "fail"]
        return [*failed, Result("dcgm", "unknown", f"the diagnostic could not run: {error}")]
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
            yield Result("dcgm", "warn" if is_setting else "fail", f"{where} failed. {said}".strip(), code="failed")
        elif status == "pass" and warnings:
            # Such as too little free memory, with which the memory test passes without having run.
            yield Result("dcgm", "warn", f"{where} passed with an error. {said}".strip())
        else:
            yield Result("dcgm", status if status in ("pass", "warn") else "unknown", f"{where}: {said or status}")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
