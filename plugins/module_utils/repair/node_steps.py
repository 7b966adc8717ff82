"""The steps that a node takes on the controller's order. Each raises Refusal when it fails."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import programs
from ..acceptance import dcgm, figures, nccl_tests
from ..disk import write_atomically
from ..errors import Refusal, some_of
from ..health import agent, checks
from ..health.config import Config
from ..verdicts import Result, findings, worst
from . import parts
from .record import EVIDENCE

KEPT_EVIDENCE = 10
EVIDENCE_COMMANDS = {
    "kernel.log": ["journalctl", "--dmesg", "--no-pager", "--lines=100000"],
    "nvidia-smi.xml": ["nvidia-smi", "-q", "-x"],
    "health.txt": ["railyard-health", "history"],
}
# They hold the GPUs open, in the order in which they are stopped.
GPU_SERVICES = (
    *("railyard-health", "nvidia-dcgm-exporter", "nvidia-dcgm"),
    *("nvidia-imex", "nvidia-fabricmanager", "nvidia-persistenced"),
)
# After a boot, the fabric and the ports take minutes to come up.
SETTLE_SECONDS = 600
TOOL_SECONDS = 1200


class Verdict(NamedTuple):
    time: float
    level: str
    findings: list[str]
    failing: list[str]
    # The findings that a repair could clear, and the bus ids of the first one's GPUs.
    to_mend: list[str]
    gpus: list[str]


def health_verdict() -> Verdict:
    try:
        last = json.loads(agent.VERDICT.read_bytes())
        texts, gpus = [each["text"] for each in last["to_mend"]], last["to_mend"][0]["gpus"] if last["to_mend"] else []
        return Verdict(float(last["time"]), last["verdict"], last["findings"], last["failing"], texts, gpus)
    except (OSError, ValueError, TypeError, KeyError):
        return Verdict(0, "unknown", ["the health agent gives no verdict"], [], [], [])


def note_parts(config: Config) -> None:
    parts.note(programs.run(["nvidia-smi", "-q", "-x"], config["tool_timeout"]).stdout, Path(config["sysfs"]))


def keep_evidence(config: Config) -> str:
    """Only reads, so it is safe beside jobs. Returns a description of the faulty part."""
    directory = EVIDENCE / time.strftime("%Y%m%dT%H%M%S")
    with suppress(OSError):  # A full disk must not stop the repair.
        for old in sorted(EVIDENCE.glob("*"))[: 1 - KEPT_EVIDENCE]:
            shutil.rmtree(old)
        for name, argv in EVIDENCE_COMMANDS.items():
            outcome = programs.run(argv, config["tool_timeout"])
            write_atomically(directory / name, (outcome.stdout + outcome.stderr).encode())
        write_atomically(directory / "verdict.json", agent.VERDICT.read_bytes())
    return parts.describe(health_verdict().gpus, Path(config["sysfs"]))


def keep_bug_report() -> None:
    """NVIDIA's own collection, which a reset or reboot would spoil. It can disturb jobs, so it waits for the remedy."""
    latest = max(EVIDENCE.glob("*"), default=None)
    if latest and not any(latest.glob("nvidia-bug-report*")):
        programs.run(["nvidia-bug-report.sh", "--output-file", str(latest / "nvidia-bug-report.log")], 300)


def running_gpu_services() -> list[str]:
    return [unit for unit in GPU_SERVICES if programs.run(["systemctl", "is-active", "--quiet", unit]).status == 0]


def reset_gpus(services: Sequence[str]) -> None:
    """All of them, because on boards with NVSwitches one often cannot be reset alone."""
    try:
        for unit in services:
            programs.output_of(["systemctl", "stop", unit], 120)
        programs.output_of(["nvidia-smi", "--gpu-reset"], 300)
        # A reset leaves no line in the kernel's log that would end the earlier Xids.
        write_atomically(agent.RESET_DONE, b"", 0o644)
    finally:
        start_services(services)
    # A reset also undoes the power limits and the compute mode.
    programs.run(["systemctl", "try-restart", "railyard-gpu-settings"], 120)


def start_services(services: Sequence[str]) -> None:
    for unit in reversed(services):
        programs.run(["systemctl", "start", unit], 300)


def test(config: Config) -> str:
    """The health checks, then load on the GPUs, then the checks again. Returns what passed."""
    # While a GPU is missing, slurmd and with it the health agent take minutes to start.
    if gone := [bus_id for bus_id in config["gpus"] if not Path(config["sysfs"], "bus/pci/devices", bus_id).exists()]:
        raise Refusal(f"GPU {some_of(gone, 2)} is still missing")
    _require_health()
    runs = {}
    if shutil.which("dcgmi", path=programs.SYSTEM_PATH):
        runs["dcgmi diag"] = dcgm.judge(programs.run(["dcgmi", "diag", "-r", "2", "-j"], TOOL_SECONDS).stdout)
    if shutil.which("all_reduce_perf", path=programs.SYSTEM_PATH):
        runs["all_reduce_perf"] = _all_reduce(len(config["gpus"]))
    if not runs:
        raise Refusal("it has neither dcgmi nor all_reduce_perf to be tested with")
    for tool, results in runs.items():
        if worst(results) not in ("pass", "warn"):
            raise Refusal(f"{tool}: {findings(results)[0]}")
    _require_health()
    note_parts(config)
    return f"it passed {' and '.join(runs)}"


def _all_reduce(gpus: int) -> list[Result]:
    outcome = programs.run(["all_reduce_perf", "-b", "1M", "-e", "8G", "-f", "2", "-g", str(gpus)], TOOL_SECONDS)
    run = nccl_tests.parse(f"{outcome.stdout}\n{outcome.stderr}")
    if outcome.status:
        return [*run.results, Result("nccl", "fail", f"it broke: {outcome.complaint[-100:]}")]
    name = programs.run(["nvidia-smi", "-L"]).stdout.partition(" (UUID")[0]
    # The marks are for messages of twice this size, so they get some slack.
    if not run.results and (mark := figures.node_mark(name, gpus)) and (run.busbw or 0) < mark * figures.TOLERANCE:
        return [Result("nccl", "fail", f"{run.busbw:.0f} GB/s, where {mark:.0f} is usual")]
    return run.results


def _require_health() -> None:
    began = time.time()

    def is_decided() -> bool:
        verdict = health_verdict()
        is_own_fault = any(checks.scope_of(check) is checks.Scope.NODE for check in verdict.failing)
        return verdict.time > began and (is_own_fault or verdict.level in ("pass", "warn"))

    programs.wait_for(is_decided, SETTLE_SECONDS, pause=1)
    verdict = health_verdict()
    if verdict.time <= began:
        raise Refusal("the health agent gives no verdict")
    if verdict.to_mend or verdict.level not in ("pass", "warn"):
        raise Refusal((verdict.to_mend or verdict.findings)[0])
