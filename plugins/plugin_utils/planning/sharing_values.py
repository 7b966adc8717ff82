"""Rules for the budgets, preemption and further settings of slurm_qos and slurm_accounts."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterator
from typing import Any

from ...module_utils.errors import Finding
from ...module_utils.slurm import syntax
from .inputs import Settings

# sacctmgr's names for what an entry's own options set.
OWN_KEYS = {
    "QOS": {
        "priority": "priority",
        "maxwall": "max_time",
        "maxwalldurationperjob": "max_time",
        "maxjobsperuser": "max_jobs_per_user",
        "maxjobspu": "max_jobs_per_user",
        "flags": "flags",
        "preempt": "preempts",
        "preemptmode": "preempt_mode",
        "gracetime": "grace_seconds",
        "usagefactor": "usage_factor",
        "name": "name",
    },
    "account": {
        "fairshare": "fairshare",
        "share": "fairshare",
        "parent": "parent",
        "name": "name",
        "qos": "qos",
        "qoslevel": "qos",
        "defaultqos": "qos",
    },
}
OWN_GPU_LIMITS = {
    "QOS": {
        "grptres": "max_gpus",
        "grptresmins": "max_gpu_hours",
        **dict.fromkeys(("maxtresperuser", "maxtrespu"), "max_gpus_per_user"),
        **dict.fromkeys(("maxtresperjob", "maxtres"), "max_gpus_per_job"),
    },
    "account": {"grptres": "max_gpus", "grptresmins": "max_gpu_hours"},
}
NO_SETTINGS = ("rawusage", "cluster", "id", "account", "user")


def check(settings: Settings) -> list[Finding]:
    qos = settings["slurm_qos"]
    entries = [*(("QOS", entry) for entry in qos), *(("account", entry) for entry in settings["slurm_accounts"])]
    problems = [
        Finding("", f"In {kind} {entry['name']}, {cause}", fix)
        for kind, entry in entries
        for cause, fix in _check_options(kind, entry["options"])
    ]
    return problems + list(_check_preemption(qos))


def _check_options(kind: str, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in options.items():
        lower, text = key.lower(), syntax.as_text(value)
        if not re.fullmatch(r"[a-z]+", lower) or lower in NO_SETTINGS:
            yield f"{key!r} is not a setting", "Use a name from the manual of `sacctmgr`, such as MaxSubmitJobs."
        elif lower in OWN_KEYS[kind]:
            yield f"{key} does not belong in options", f"Use the entry's own {OWN_KEYS[kind][lower]}."
        elif lower in OWN_GPU_LIMITS[kind] and "gres/gpu=" in text.lower():
            yield f"{key} cannot limit gres/gpu", f"Use the entry's own {OWN_GPU_LIMITS[kind][lower]}."
        elif not re.fullmatch(r"[\w ,.:=/@+()-]*", text):
            yield f"{key} cannot be {text!r}", "Leave out quotes, bars and line breaks."
        elif isinstance(value, int) and ("wall" in lower or lower.endswith("time")):
            yield (
                f"{key} must be text",
                "Put it in quotes: YAML reads 12:00:00 as 43200, which Slurm takes for minutes.",
            )


def _check_preemption(qos: list[dict[str, Any]]) -> Iterator[Finding]:
    victims = {entry["name"]: entry["preempts"] for entry in qos}
    known = sorted({"normal", *victims})
    for name, names in victims.items():
        if strangers := sorted(set(names) - set(known)):
            yield Finding("", f"QOS {name} preempts {strangers}", f"Choose from {known}.")
    try:
        graphlib.TopologicalSorter(victims).prepare()
    except graphlib.CycleError as error:
        yield Finding("", f"These QOS preempt each other in a circle: {', '.join(error.args[1][1:])}", "Take one out.")
