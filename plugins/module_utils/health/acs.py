"""PCIe access control, read from a bridge's configuration space."""

from __future__ import annotations

from pathlib import Path

from ..errors import some_of
from ..hardware.acs import DIVERTING_BITS, control_bits
from ..verdicts import Result


def judge(sysfs: Path, bridges: list[str]) -> Result:
    try:
        spaces = {bridge: (sysfs / "bus/pci/devices" / bridge / "config").read_bytes() for bridge in bridges}
    except OSError as error:
        return Result("acs", "unknown", f"a PCIe switch cannot be read ({error.strerror})")
    if on := [bridge for bridge, config in spaces.items() if control_bits(config) & DIVERTING_BITS]:
        return Result("acs", "warn", f"ACS is on between GPU and adapter at {some_of(on, 2)}", "set nvidia_disable_acs")
    return Result("acs", "pass")
