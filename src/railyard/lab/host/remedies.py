#!/usr/bin/python3
"""Runs inside a lab host, at boot and for a GPU reset: clears the faults that this remedy is enough for."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

HOME = Path("/opt/railyard-lab")
REMEDIES = ("reset", "reboot", "power-cycle")
# One line for each remedy that the host has had.
RECEIVED = HOME / "remedies.log"


def kind_of_boot() -> str:
    """`railyard lab stop` writes the time of each power cut where the host can read it."""
    cut, seen = Path("/opt/railyard-fabric", os.uname().nodename, ".power-cut"), HOME / "last-power-cut"
    if not cut.exists() or (seen.exists() and seen.read_text() == cut.read_text()):
        return "reboot"
    seen.write_text(cut.read_text())
    return "power-cycle"


def main(event: str) -> None:
    remedy = kind_of_boot() if event == "boot" else event
    with RECEIVED.open("a") as log:
        print(remedy, file=log)
    for fault in HOME.glob("faults/*"):
        if fault.read_text() in REMEDIES[: REMEDIES.index(remedy) + 1]:
            fault.unlink()
    if event == "reset":
        # As on a server, the kernel's log keeps the old Xids, and a fault that remains is logged again.
        subprocess.run([HOME / "hardware.py"], check=True)
        subprocess.run([HOME / "faults.py", "after-reset"], check=True)


if __name__ == "__main__":
    main(sys.argv[1])
