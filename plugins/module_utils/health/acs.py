"""PCIe access control, read from a bridge's configuration space."""

from __future__ import annotations

from pathlib import Path

from ..errors import some_of
from .verdicts import Result

EXTENDED_START, CAPABILITY_ID = 0x100, 0x000D
# Source validation, and the redirection of requests and of completions.
DIVERTING_BITS = 0b1101


def control_bits(config: bytes) -> int:
    offset, seen = EXTENDED_START, set()
    while offset >= EXTENDED_START and offset not in seen:
        seen.add(offset)
        header = int.from_bytes(config[offset : offset + 4], "little")
        if header & 0xFFFF == CAPABILITY_ID:
            return int.from_bytes(config[offset + 6 : offset + 8], "little")
        offset = header >> 20 & 0xFFC
    return 0


def judge(sysfs: Path, bridges: list[str]) -> Result:
    try:
        spaces = {bridge: (sysfs / "bus/pci/devices" / bridge / "config").read_bytes() for bridge in bridges}
    except OSError as error:
        return Result("acs", "unknown", f"a PCIe switch cannot be read ({error.strerror})")
    if on := [bridge for bridge, config in spaces.items() if control_bits(config) & DIVERTING_BITS]:
        return Result("acs", "warn", f"ACS is on between GPU and adapter at {some_of(on, 2)}", "set nvidia_disable_acs")
    return Result("acs", "pass")
