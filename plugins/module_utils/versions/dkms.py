"""Explains why DKMS did not build NVIDIA's kernel module."""

from __future__ import annotations

import re

CAUSES = (
    (r"No space left", "the disk is full. Free some space"),
    (r"Killed signal|out of memory", "the compiler ran out of memory"),
    (
        r"unrecognized command.line option|gcc[-\d]*: (command )?not found",
        "the compiler is not the one that built the kernel. Install that gcc",
    ),
    (
        r"error: |ERROR: modpost",
        "this driver is older than the kernel's interfaces. "
        "Choose a newer nvidia_driver_branch, or nvidia_driver_origin: nvidia, or an older kernel",
    ),
)


def explain(kernel: str, make_log: str | None, has_headers: bool) -> str:
    """Returns a message for the operator, with the compiler's first errors and the likely cause."""
    lead = f"NVIDIA's kernel module was not built for {kernel}."
    if not has_headers:
        return f"{lead} Likely cause: linux-headers-{kernel} is missing. Boot a kernel that the archive still has."
    if make_log is None:
        return f"{lead} DKMS left no log; try `dkms autoinstall -k {kernel}` there."
    errors = list(
        dict.fromkeys(re.findall(r"^.*(?:error: |ERROR: |No space left|not found).*$", make_log, re.MULTILINE))
    )
    shown = [line.strip()[:300] for line in errors[:3] or make_log.splitlines()[-3:]]
    cause = next((text for pattern, text in CAUSES if re.search(pattern, make_log)), "unknown")
    return "\n".join([f"{lead} The compiler said:", *shown, f"Likely cause: {cause}."])
