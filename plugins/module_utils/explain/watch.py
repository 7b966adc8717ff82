"""What one node sees of one run of a job: its GPUs' use, and the faults that it met."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict
from xml.etree import ElementTree

from ..hardware import nvidia_smi
from ..health import needs, xids
from .run_note import GPU_CHECKS

# The agent reads the kernel's log every second. A fault that shows later than this may have come after the job.
GRACE_SECONDS = 5
# How long an ended run waits for the next round of health checks.
ROUND_SECONDS = 120
FIRST_REPORT_SECONDS = 120


class Sample(NamedTuple):
    busy_percent: int
    memory_mib: int
    total_mib: int


class GpuUse(TypedDict):
    samples: int
    busy_sum: int
    busiest: int
    memory_mib: int
    total_mib: int


class Fault(TypedDict):
    check: str
    text: str
    time: int
    hit: bool
    fatal: bool


def gravity(fault: Fault) -> tuple[bool, bool, int]:
    """Of equal faults the earliest counts."""
    return fault["hit"], fault["fatal"], -fault["time"]


def samples_in(xml: str) -> dict[str, Sample]:
    """By bus id. A GPU that does not report its use, as with MIG, is left out."""
    try:
        root = ElementTree.fromstring(nvidia_smi.without_noise(xml).lstrip())
        gpus = {nvidia_smi.sysfs_bus_id(gpu.attrib["id"]): gpu for gpu in root.findall("gpu")}
    except (ElementTree.ParseError, ValueError, KeyError):
        return {}
    found = {}
    for bus_id, gpu in gpus.items():
        paths = ("utilization/gpu_util", "fb_memory_usage/used", "fb_memory_usage/total")
        numbers = [re.fullmatch(r"\s*([0-9]{1,9}) (%|MiB)\s*", gpu.findtext(path, "")) for path in paths]
        if all(numbers):
            found[bus_id] = Sample(*(int(number[1]) for number in numbers if number))
    return found


@dataclass
class Watch:
    job: str
    # By Slurm's clock. It tells the runs of a requeued job apart.
    start: int
    # By this node's clock.
    began: float
    bus_ids: list[str]
    holds_all_gpus: bool
    ended: float = 0
    use: dict[str, GpuUse] = field(default_factory=dict)
    sampled_at: float = 0
    fault: Fault | None = None
    # The node's verdict in the first round after the end.
    afterwards: str = ""
    has_news: bool = False
    reported_age: float = 0

    def add_samples(self, samples: Mapping[str, Sample], taken: float) -> None:
        if taken < self.began or taken == self.sampled_at or 0 < self.ended < taken:
            return
        self.sampled_at = taken
        for bus_id in samples.keys() & self.bus_ids:
            sample = samples[bus_id]
            use = self.use.setdefault(bus_id, GpuUse(samples=0, busy_sum=0, busiest=0, memory_mib=0, total_mib=0))
            use["samples"] += 1
            use["busy_sum"] += sample.busy_percent
            use["busiest"] = max(use["busiest"], sample.busy_percent)
            use["memory_mib"], use["total_mib"] = max(use["memory_mib"], sample.memory_mib), sample.total_mib

    def add_faults(self, failing: Sequence[Mapping[str, Any]], now: float) -> None:
        """`failing` is from the health agent's verdict."""
        if self.afterwards:
            return
        is_in_time = not self.ended or now <= self.ended + GRACE_SECONDS
        for found in failing:
            # The kernel logs an Xid at once, so a late one is not this run's.
            if not is_in_time and found["check"] == "xid":
                continue
            hit = is_in_time and self._is_on_own_gpu(found)
            fatal = hit and found["code"] in needs.FATAL
            fault = Fault(check=found["check"], text=found["text"][:200], time=int(now), hit=hit, fatal=fatal)
            if self.fault is None or gravity(fault) > gravity(self.fault):
                self.fault, self.has_news = fault, True

    def _is_on_own_gpu(self, found: Mapping[str, Any]) -> bool:
        # An operator may drain on these, but it is a program that causes them.
        is_programs = xids.OF_APPLICATION in found["text"]
        if found["check"] not in GPU_CHECKS or is_programs or not self.bus_ids:
            return False
        if not found["gpus"]:
            return self.holds_all_gpus
        return any(bus_id.startswith(tuple(found["gpus"])) for bus_id in self.bus_ids)

    def add_round(self, verdict: str, checked_at: float, now: float) -> None:
        if not self.ended or self.afterwards or now <= self.ended + GRACE_SECONDS:
            return
        if checked_at > self.ended or now > self.ended + ROUND_SECONDS:
            self.afterwards, self.has_news = verdict if checked_at > self.ended else "unknown", True

    def is_due(self, now: float) -> bool:
        """A long run reports whenever its age has doubled, so that a node's death loses at most half of its samples."""
        is_older = now - self.began >= max(FIRST_REPORT_SECONDS, 2 * self.reported_age)
        return self.has_news or (is_older and bool(self.use) and not self.ended)

    def report(self) -> dict[str, Any]:
        seen = {"gpus": list(self.use.values()), "fault": self.fault, "afterwards": self.afterwards}
        return {"kind": "run", "job": self.job, "start": self.start, **seen}
