"""The agent's settings. A damaged file must not leave a node unwatched."""

from __future__ import annotations

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from ..disk import write_atomically
from ..hardware.catalog import NVIDIA
from ..hardware.sysfs import read_devices
from ..verdicts import Result
from . import budget

CONFIG = Path("/etc/railyard/health.json")
LAST_GOOD = Path("/var/lib/railyard-health/last-good-config.json")


class Config(TypedDict):
    """What the plan expects of this node."""

    name: str
    sysfs: str
    gpus: list[str]
    # The number that the scheduler has for each GPU, by bus id.
    gpu_numbers: dict[str, int]
    nvlinks: int
    adapters: list[str]
    # By the names in `adapters`, which udev may change at the next boot.
    adapter_bus_ids: dict[str, str]
    bridges: list[str]
    interval: int
    tool_timeout: int
    skip: list[str]
    drain: bool
    drain_xids: list[int]
    ignore_xids: list[int]
    port_gbps: int | None
    port_errors: int
    min_free_mib: int
    shared_percent: int
    strikes: int
    max_reboots: int
    max_drained: str
    # The host's memory when site.yml last ran, or 0.
    memory_mib: int
    hung_seconds: int
    programs: list[str]


# With no readable file: the role's defaults, and no expectation of the hardware.
DEFAULTS = Config(
    name="",
    sysfs="/sys",
    gpus=[],
    gpu_numbers={},
    nvlinks=0,
    adapters=[],
    adapter_bus_ids={},
    bridges=[],
    interval=30,
    tool_timeout=60,
    skip=[],
    drain=True,
    drain_xids=[],
    ignore_xids=[],
    port_gbps=None,
    port_errors=100,
    min_free_mib=1024,
    shared_percent=30,
    strikes=5,
    max_reboots=0,
    max_drained="auto",
    memory_mib=0,
    hung_seconds=600,
    programs=[],
)
# The first release did not write these.
OPTIONAL_KEYS = ("adapter_bus_ids", "max_drained", "gpu_numbers", "memory_mib", "hung_seconds", "programs")


def load_config() -> tuple[Config, list[Result]]:
    """Returns the settings, and a finding if they had to come from the last good copy or the defaults."""
    if config := _read(CONFIG):
        return config, []
    cause = f"{CONFIG} is missing or damaged"
    if config := _read(LAST_GOOD):
        return config, [Result("agent", "warn", f"{cause}, so the last good one is in use", "run site.yml")]
    config = DEFAULTS.copy()
    config["name"] = socket.gethostname().partition(".")[0]
    config["gpus"] = [gpu["bus_id"] for gpu in read_devices(Path(config["sysfs"])).gpus if gpu["vendor"] == NVIDIA]
    return config, [Result("agent", "unknown", f"{cause}, so only some checks run", "run site.yml")]


def keep_as_last_good(config: Config) -> None:
    with suppress(OSError):
        write_atomically(LAST_GOOD, json.dumps(config).encode(), 0o644)


def _read(path: Path) -> Config | None:
    defaults: dict[str, Any] = dict(DEFAULTS)
    try:
        values = {key: defaults[key] for key in OPTIONAL_KEYS} | json.loads(path.read_bytes())
        kinds = {key: type(value) for key, value in defaults.items()} | {"port_gbps": (int, type(None))}
        is_sound = all(isinstance(values[key], kind) for key, kind in kinds.items())
        budget.allowed(values["max_drained"], 1)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None
    return cast(Config, values) if is_sound else None
