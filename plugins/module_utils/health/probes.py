"""The probes behind the health checks. Each reads one part of the node, and returns results for one or more checks.

A probe returns "pass" for a check only if it has seen that part to be sound, because a pass lifts a drain.
"""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..errors import some_of
from ..hardware.sysfs import read_text
from ..storage import mounts
from ..verdicts import REBOOT, Result
from . import acs, firmware, gpus, ports
from .config import Config
from .kernel_log import Follower

DISKS = ("/", "/var", "/tmp")
# So that a small file system is not always too full.
MAX_RESERVE_SHARE = 0.02
MAX_STUCK_PROGRAMS = 4


class Observations:
    """What the probes keep from one round to the next, and what they measure for the metrics."""

    def __init__(self, config: Config, kernel_log: Follower) -> None:
        self.kernel_log = kernel_log
        self.port_watch = ports.Watch(config["port_gbps"], config["port_errors"])
        self.ports: dict[str, ports.Port] = {}
        self.mount_seconds: dict[str, float] = {}
        # Since when nvidia-smi has hung in every round, on the monotonic clock.
        self.hung_since: float | None = None
        self.firmware = ""
        # What used a GPU in the last round, while the node had no job.
        self.leftovers: list[str] = []
        self.gpu_state = ""

    def take_gpu_state(self) -> str:
        """What nvidia-smi has said since the last call, if anything."""
        xml, self.gpu_state = self.gpu_state, ""
        return xml


class Round:
    """One run of the checks, in which each probe runs at most once."""

    def __init__(self, config: Config, observations: Observations) -> None:
        self.config, self.observations = config, observations
        self.sysfs = Path(config["sysfs"])
        self._outcomes: dict[Callable[[Round], list[Result]], list[Result] | Exception] = {}

    def results_of(self, probe: Callable[[Round], list[Result]]) -> list[Result]:
        """If the probe raised an error, every caller gets that error."""
        if probe not in self._outcomes:
            try:
                self._outcomes[probe] = probe(self)
            except Exception as error:
                self._outcomes[probe] = error
        outcome = self._outcomes[probe]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def gpu_state(this_round: Round) -> list[Result]:
    expected = this_round.config["gpus"]
    if not expected:
        return []
    if gone := [bus_id for bus_id in expected if not (this_round.sysfs / "bus/pci/devices" / bus_id).exists()]:
        count = f"{len(expected) - len(gone)} of {len(expected)} GPUs"
        return [Result("gpus", "fail", f"it has {count}, and not {some_of(gone, 2)}", REBOOT, gpus.LOST, tuple(gone))]
    if not Path("/sys/module/nvidia").exists():
        return [Result("driver", "fail", "NVIDIA's driver is not loaded", "run site.yml")]
    outcome, observations = _nvidia_smi(this_round, "-q", "-x"), this_round.observations
    if outcome.status != programs.TIMED_OUT:
        observations.hung_since = None
    elif observations.hung_since is None:
        observations.hung_since = time.monotonic()
    elif time.monotonic() - observations.hung_since >= this_round.config["hung_seconds"]:
        return [Result("driver", "fail", "nvidia-smi keeps hanging", REBOOT, "hung")]
    results, seen = gpus.judge_run(outcome, full_width=this_round.config["nvlinks"] > 0)
    if seen:
        observations.gpu_state = outcome.stdout
    if seen == len(expected):
        observations.firmware = firmware.digest(outcome.stdout, this_round.sysfs)
    if Result("gpus", "pass") in results and seen < len(expected):
        results.append(Result("gpus", "fail", f"the driver sees {seen} of {len(expected)} GPUs", REBOOT))
    return results


def nvlinks(this_round: Round) -> list[Result]:
    if Result("gpus", "pass") not in this_round.results_of(gpu_state):
        return []  # nvidia-smi did not answer in full a moment ago, and would only hang or fail again.
    if not (links := this_round.config["nvlinks"]):
        return [Result("nvlink", "pass")]
    return gpus.judge_links(_nvidia_smi(this_round, "nvlink", "-s"), links)


def fabric_ports(this_round: Round) -> list[Result]:
    config, observations = this_round.config, this_round.observations
    observations.ports = dict(
        ports.find_port(this_round.sysfs, name, config["adapter_bus_ids"].get(name)) for name in config["adapters"]
    )
    return observations.port_watch.judge(observations.ports, time.monotonic())


def pcie_access_control(this_round: Round) -> list[Result]:
    return [acs.judge(this_round.sysfs, this_round.config["bridges"])]


def required_mounts(this_round: Round) -> list[Result]:
    try:
        paths = [mount["path"] for mount in json.loads(mounts.MOUNTS.read_bytes())]
    except FileNotFoundError:
        paths = []
    except (OSError, ValueError, TypeError, KeyError):
        return [Result("mounts", "unknown", f"{mounts.MOUNTS} is damaged", "run site.yml")]
    results, table, seconds = [Result("mounts", "pass")], mounts.mount_table(), {}
    for path in paths:
        started = time.monotonic()
        if _stuck_programs("stat") >= MAX_STUCK_PROGRAMS or mounts.silent([path]):
            results.append(Result("mounts", "fail", f"{path} does not answer", "check its server"))
        # The table is read again, because asking an automounted path mounts it.
        elif path not in table and path not in mounts.mount_table():
            results.append(Result("mounts", "fail", f"{path} is not mounted", "mount it, or run site.yml"))
        seconds[path] = time.monotonic() - started
    this_round.observations.mount_seconds = seconds
    return results


def free_space(this_round: Round) -> list[Result]:
    results = [Result("disk", "pass")]
    for path in filter(os.path.ismount, DISKS):
        usage = shutil.disk_usage(path)
        if usage.free < min(this_round.config["min_free_mib"] * 2**20, usage.total * MAX_RESERVE_SHARE):
            results.append(Result("disk", "fail", f"{path} is full", "free some space"))
    return results


def kernel_messages(this_round: Round) -> list[Result]:
    results = this_round.observations.kernel_log.results()
    if this_round.config["gpus"]:
        return results
    # A node without GPUs may be a container, which has no kernel log.
    return [result for result in results if result.check != "xid"]


def _nvidia_smi(this_round: Round, *words: str) -> programs.Outcome:
    if _stuck_programs("nvidia-smi") >= MAX_STUCK_PROGRAMS:
        return programs.Outcome(programs.TIMED_OUT, "", "earlier runs still hang in the kernel")
    return programs.run(["nvidia-smi", *words], this_round.config["tool_timeout"])


def _stuck_programs(name: str) -> int:
    """Counts the agent's children that hang in the kernel. They cannot be killed, and each round would add another."""
    count = 0
    for children in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            count += sum(f"({name}) D" in read_text(Path("/proc", pid, "stat")) for pid in children.read_text().split())
    return count
