"""One round of a node's checks."""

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
from . import acs, gpus, ports
from .config import Config

DISKS = ("/", "/var", "/tmp")
# So that a small file system is not always too full.
MAX_RESERVE_SHARE = 0.02
MAX_STUCK_PROGRAMS = 4


class Checks:
    def __init__(self, config: Config) -> None:
        self._config, self._sysfs = config, Path(config["sysfs"])
        self._watch = ports.Watch(config["port_gbps"], config["port_errors"])
        self.ports: dict[str, ports.Port] = {}
        self.mount_seconds: dict[str, float] = {}

    def run(self) -> list[Result]:
        """Each probe runs alone: one that breaks makes its own checks unknown, and no others."""
        probes: dict[tuple[str, ...], Callable[[], list[Result]]] = {
            (*gpus.CHECKS, "nvlink"): self._gpus,
            ("ports", "subnet"): self._ports,
            ("acs",): lambda: [acs.judge(self._sysfs, self._config["bridges"])],
            ("mounts",): self._mounts,
            ("disk",): self._disks,
        }
        return [result for checks, probe in probes.items() for result in self._run_alone(checks, probe)]

    def _run_alone(self, checks: tuple[str, ...], probe: Callable[[], list[Result]]) -> list[Result]:
        wanted = [check for check in checks if check not in self._config["skip"]]
        # The ports' counters are metrics too.
        if not wanted and "ports" not in checks:
            return []
        try:
            return probe()
        except Exception as error:
            return [Result(check, "unknown", f"the check {check} broke ({error!r})"[:300]) for check in wanted[:1]]

    def _ports(self) -> list[Result]:
        bus_ids = self._config["adapter_bus_ids"]
        self.ports = dict(ports.find_port(self._sysfs, name, bus_ids.get(name)) for name in self._config["adapters"])
        return self._watch.judge(self.ports, time.monotonic())

    def _gpus(self) -> list[Result]:
        expected, links = self._config["gpus"], self._config["nvlinks"]
        if not expected:
            return []
        if gone := [bus_id for bus_id in expected if not (self._sysfs / "bus/pci/devices" / bus_id).exists()]:
            count = f"{len(expected) - len(gone)} of {len(expected)} GPUs"
            return [Result("gpus", "fail", f"it has {count}, and not {some_of(gone, 2)}", REBOOT)]
        if not Path("/sys/module/nvidia").exists():
            return [Result("driver", "fail", "NVIDIA's driver is not loaded", "run site.yml")]
        results, seen = gpus.judge_run(self._ask("-q", "-x"), full_width=links > 0)
        if Result("gpus", "pass") not in results:
            return results
        if seen < len(expected):
            results.append(Result("gpus", "fail", f"the driver sees {seen} of {len(expected)} GPUs", REBOOT))
        return results + self._run_alone(("nvlink",), self._links)

    def _links(self) -> list[Result]:
        links = self._config["nvlinks"]
        return gpus.judge_links(self._ask("nvlink", "-s"), links) if links else [Result("nvlink", "pass")]

    def _ask(self, *words: str) -> programs.Outcome:
        if _stuck_programs("nvidia-smi") >= MAX_STUCK_PROGRAMS:
            return programs.Outcome(programs.TIMED_OUT, "", "earlier runs still hang in the kernel")
        return programs.run(["nvidia-smi", *words], self._config["tool_timeout"])

    def _mounts(self) -> list[Result]:
        results, table, seconds = [Result("mounts", "pass")], mounts.mount_table(), {}
        try:
            paths = [mount["path"] for mount in json.loads(mounts.MOUNTS.read_bytes())]
        except FileNotFoundError:
            paths = []
        except (OSError, ValueError, TypeError, KeyError):
            return [Result("mounts", "unknown", f"{mounts.MOUNTS} is damaged", "run site.yml")]
        for path in paths:
            started = time.monotonic()
            if _stuck_programs("stat") >= MAX_STUCK_PROGRAMS or mounts.silent([path]):
                results.append(Result("mounts", "fail", f"{path} does not answer", "check its server"))
            elif path not in table and path not in mounts.mount_table():
                results.append(Result("mounts", "fail", f"{path} is not mounted", "mount it, or run site.yml"))
            seconds[path] = time.monotonic() - started
        self.mount_seconds = seconds
        return results

    def _disks(self) -> list[Result]:
        results = [Result("disk", "pass")]
        for path in filter(os.path.ismount, DISKS):
            usage = shutil.disk_usage(path)
            if usage.free < min(self._config["min_free_mib"] * 2**20, usage.total * MAX_RESERVE_SHARE):
                results.append(Result("disk", "fail", f"{path} is full", "free some space"))
        return results


def _stuck_programs(name: str) -> int:
    """One that hangs in the kernel cannot be killed, and each round would add another."""
    count = 0
    for children in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            count += sum(f"({name}) D" in read_text(Path("/proc", pid, "stat")) for pid in children.read_text().split())
    return count
