"""PCIe access control services (ACS), read from a bridge's configuration space."""

from __future__ import annotations

EXTENDED_START, CAPABILITY_ID = 0x100, 0x000D
# Source validation, and the redirection of requests and of completions.
DIVERTING_BITS = 0b1101


def control_bits(config: bytes) -> int:
    """Returns the bridge's ACS control register, or 0 if it has no ACS capability."""
    offset, seen = EXTENDED_START, set()
    while offset >= EXTENDED_START and offset not in seen:
        seen.add(offset)
        header = int.from_bytes(config[offset : offset + 4], "little")
        if header & 0xFFFF == CAPABILITY_ID:
            return int.from_bytes(config[offset + 6 : offset + 8], "little")
        offset = header >> 20 & 0xFFC
    return 0
