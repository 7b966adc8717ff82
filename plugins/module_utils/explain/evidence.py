"""Collects the files of a support archive, on the node and on the controller. Only what is named here gets in."""

from __future__ import annotations

import base64
import gzip
import json
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import programs
from ..acceptance.run import REPORTS
from ..errors import Refusal
from ..hardware import nvidia_smi
from ..health.config import load_config
from ..repair import record
from ..scheduler import choice
from ..scheduler.interface import Resource
from . import dossier, node_files
from .redaction import redact

# Of a longer file, the end is kept.
MAX_FILE_BYTES = 16 * 2**20
KEPT_REPAIRS, KEPT_TESTS = 2, 5
TOOL_SECONDS, BUG_REPORT_SECONDS = 60, 600
COMMANDS = {
    "nvlink-status.txt": ["nvidia-smi", "nvlink", "-s"],
    "nvlink-errors.txt": ["nvidia-smi", "nvlink", "-e"],
    "gpu-topology.txt": ["nvidia-smi", "topo", "-m"],
    "dcgm-discovery.txt": ["dcgmi", "discovery", "-l"],
    "lspci.txt": ["lspci", "-vvv", "-nn"],
    "dmidecode.txt": ["dmidecode"],
    "ibstat.txt": ["ibstat"],
    "bmc-firmware.txt": ["ipmitool", "mc", "info"],
    "bmc-events.txt": ["ipmitool", "sel", "elist"],
    "services.log": [
        *("journalctl", "--no-pager", "--output=short-iso", "--lines=5000"),
        *("--unit=railyard-health", "--unit=railyard-repair-node", "--unit=nvidia-fabricmanager"),
    ],
}
Evidence = dict[str, Any]


def pack(evidence: Evidence) -> str:
    """Logs are large, and hold text that Ansible must not take for a template."""
    return base64.b64encode(zlib.compress(json.dumps(evidence).encode())).decode()


def unpack(packed: str) -> Evidence | None:
    return json.loads(zlib.decompress(base64.b64decode(packed))) if packed else None


def of_this_node(with_bug_report: bool) -> Evidence:
    smi = programs.run(["nvidia-smi", "-q", "-x"], TOOL_SECONDS)
    files = {"nvidia-smi.xml": nvidia_smi.without_noise(smi.stdout) + smi.stderr, "kernel.log": dossier.kernel_log()}
    gaps, absent = [], []
    for name, argv in COMMANDS.items():
        # Each further call would only hang too.
        outcome = (
            smi if smi.status == programs.TIMED_OUT and argv[0] == "nvidia-smi" else programs.run(argv, TOOL_SECONDS)
        )
        if outcome.status == programs.NOT_FOUND:
            absent.append(argv[0])
        else:
            files[name] = outcome.stdout + outcome.stderr
    if absent:
        gaps.append(f"The node lacks {', '.join(dict.fromkeys(absent))}.")
    for folder in sorted(record.EVIDENCE.glob("*"))[-KEPT_REPAIRS:]:
        files |= _read(folder.iterdir(), f"before-repair/{folder.name}/")
    if with_bug_report:
        try:
            files |= _bug_report()
        except Refusal as error:
            gaps.append(f"There is no new bug report of NVIDIA's: {error}")
    return {"dossier": dossier.collect(load_config()[0], smi.stdout), "files": _cleaned(files), "gaps": gaps}


def _bug_report() -> dict[str, str]:
    if work := choice.for_this_host().local_work([Resource.GPUS]):
        raise Refusal(f"it can disturb jobs, and {work[0]}.")
    with tempfile.TemporaryDirectory() as folder:
        programs.output_of(
            ["nvidia-bug-report.sh", "--output-file", f"{folder}/nvidia-bug-report.log"], BUG_REPORT_SECONDS
        )
        return _read(Path(folder).iterdir(), "")


def on_the_controller(node: str) -> Evidence:
    state, gaps = "", []
    try:
        found = choice.for_cluster().node(node)
        state = f"{found.label} {found.reason}".strip() if found else "not a member"
    except Refusal as error:
        gaps.append(f"The scheduler could not be asked: {error}")
    # A BMC's log is named NODE-TIME.txt.
    logs = sorted(path for path in record.BMC_LOGS.glob("*.txt") if path.stem.rpartition("-")[0] == node)
    return {
        "node": node,
        "state": state,
        "copy": node_files.read(node),
        "repairs": [event for event in node_files.repair_events() if event["node"] == node],
        "tests": acceptance_results(node, REPORTS),
        "files": _cleaned(_read(logs[-KEPT_REPAIRS:], "bmc-logs/")),
        "gaps": gaps,
    }


def acceptance_results(node: str, folder: Path) -> list[dict[str, Any]]:
    """The node's rows of its last tests, the oldest first."""
    results: list[dict[str, Any]] = []
    for path in sorted(folder.glob("[0-9]*.json"), reverse=True):
        with suppress(OSError, ValueError, TypeError, KeyError):
            report = json.loads(path.read_bytes())
            results.insert(0, {"time": report["time"], "checks": report["nodes"][node]})
        if len(results) == KEPT_TESTS:
            break
    return results


def _read(paths: Iterable[Path], prefix: str) -> dict[str, str]:
    files = {}
    for path in paths:
        with suppress(OSError, EOFError, zlib.error):
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            files[prefix + path.name.removesuffix(".gz")] = nvidia_smi.without_noise(data.decode(errors="replace"))
    return files


def _cleaned(files: dict[str, str]) -> dict[str, str]:
    cut = "[The beginning is left out.]\n"
    whole = {name: redact(text) for name, text in files.items() if text.strip()}
    return {name: cut + text[-MAX_FILE_BYTES:] if len(text) > MAX_FILE_BYTES else text for name, text in whole.items()}
