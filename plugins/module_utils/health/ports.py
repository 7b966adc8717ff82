"""The compute fabric's ports: state, rate, flaps and rising errors."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..hardware.sysfs import read_text
from ..verdicts import Result

ERROR_COUNTERS = (
    *("symbol_error", "link_error_recovery", "port_rcv_errors", "port_rcv_remote_physical_errors"),
    *("local_link_integrity_errors", "excessive_buffer_overrun_errors"),
)
WINDOW_SECONDS = 600
MAX_FLAPS = 1
BYTES_PER_DATA_UNIT = 4
CABLE = "check its cable and switch port"


class Port(NamedTuple):
    state: str
    gbps: float
    downs: int
    errors: int
    sent_bytes: int
    received_bytes: int


def gbps_of(rate: str) -> float:
    found = re.match(r"\d+(\.\d+)?", rate)
    return float(found[0]) if found else 0.0


def find_port(sysfs: Path, planned_name: str, bus_id: str | None) -> tuple[str, Port]:
    """By its bus id where that is known, since udev may rename an adapter. Also returns its present name."""
    if bus_id is None:
        return planned_name, read_port(sysfs, planned_name)
    if device := min((sysfs / "bus/pci/devices" / bus_id).glob("infiniband/*"), default=None):
        return device.name, read_port(sysfs, device.name)
    # Another adapter may have its name by now.
    return f"{planned_name} at {bus_id}", Port("missing", 0.0, 0, 0, 0, 0)


def read_port(sysfs: Path, name: str) -> Port:
    port = sysfs / "class/infiniband" / name / "ports/1"

    def count(counter: str) -> int:
        text = read_text(port / "counters" / counter)
        return int(text) if text.isdigit() else 0

    return Port(
        state=read_text(port / "state").rpartition(" ")[2] or "missing",
        gbps=gbps_of(read_text(port / "rate")),
        downs=count("link_downed"),
        errors=sum(map(count, ERROR_COUNTERS)),
        sent_bytes=count("port_xmit_data") * BYTES_PER_DATA_UNIT,
        received_bytes=count("port_rcv_data") * BYTES_PER_DATA_UNIT,
    )


class Watch:
    """The counters are cumulative, so only their rise within the window counts."""

    def __init__(self, expected_gbps: int | None, max_errors: int) -> None:
        self._expected, self._max_errors = expected_gbps, max_errors
        self._samples: dict[str, deque[tuple[float, Port]]] = {}

    def judge(self, ports: Mapping[str, Port], now: float) -> list[Result]:
        gbps = self._expected or max((port.gbps for port in ports.values() if port.state == "ACTIVE"), default=0)
        found = [result for name, port in ports.items() for result in self._judge_port(name, port, gbps, now)]
        return [*found, Result("ports", "pass"), Result("subnet", "pass")]

    def _judge_port(self, name: str, port: Port, gbps: float, now: float) -> Iterator[Result]:
        samples = self._samples.setdefault(name, deque())
        if samples and (port.downs < samples[-1][1].downs or port.errors < samples[-1][1].errors):
            samples.clear()
        samples.append((now, port))
        while samples[0][0] < now - WINDOW_SECONDS:
            samples.popleft()
        downs, errors = port.downs - samples[0][1].downs, port.errors - samples[0][1].errors
        if port.state in ("INIT", "ARMED"):
            yield Result("subnet", "fail", f"port {name} has no subnet manager", "check the subnet manager")
        elif port.state != "ACTIVE":
            yield Result("ports", "fail", f"port {name} is {port.state.lower()}", CABLE, "down")
        elif port.gbps < gbps:
            yield Result("ports", "fail", f"port {name} runs at {port.gbps:g} of {gbps:g} Gb/s", CABLE, "slow")
        if downs > MAX_FLAPS:
            yield Result("ports", "fail", f"port {name} keeps going down", CABLE, "flaps")
        if errors > self._max_errors:
            yield Result("ports", "fail", f"port {name} has rising errors", CABLE, "errors")
