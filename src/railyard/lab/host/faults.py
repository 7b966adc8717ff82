#!/usr/bin/python3
"""Runs inside a lab host, after hardware.py: the faults that show in the kernel's log and in the mounts."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

HOME = Path("/opt/railyard-lab")
KMSG = Path("/dev/kmsg")
HIDDEN_HOME = Path("/run/railyard-lab/home")
XIDS = {
    "xid79": "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.",
    "xid119": "119, pid=4242, name=python3, Timeout after 45s of waiting for RPC response from GPU0 GSP!",
    "xid13": "13, pid=4242, name=python3, Graphics Exception: ESR 0x504648=0x102000e",
}
LOADING = "NVRM: loading NVIDIA UNIX Open Kernel Module"


def write_log(faults: set[str], after_reset: bool) -> None:
    """Appends the faults' Xids to the file that simulates the kernel's log.

    To clear them, it logs a new driver load.
    """
    records = KMSG.read_text().splitlines() if KMSG.exists() else []
    since_loading = "" if after_reset else "\n".join(records).rpartition(LOADING)[2]
    bus_id = json.loads((HOME / "gpus.json").read_text())[0]["bus_id"].removesuffix(".0")
    texts = [f"NVRM: Xid (PCI:{bus_id}): {text}" for kind, text in XIDS.items() if kind in faults]
    if not records or (since_loading.count("Xid") and not texts):
        texts.insert(0, LOADING)
    with KMSG.open("a") as log:
        for number, text in enumerate((text for text in texts if text not in since_loading), len(records)):
            print(f"4,{number},{number},-;{text}", file=log)


def is_mounted(path: str) -> bool:
    return subprocess.run(["mountpoint", "-q", path], check=False).returncode == 0


def shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)


def main() -> None:
    if not (HOME / "gpus.json").exists():
        return
    faults = {fault.name for fault in HOME.glob("faults/*")}
    write_log(faults, after_reset=sys.argv[1:] == ["after-reset"])
    if ("mount" in faults) != is_mounted(str(HIDDEN_HOME)):
        HIDDEN_HOME.mkdir(exist_ok=True)
        source, target = ("/home", HIDDEN_HOME) if "mount" in faults else (HIDDEN_HOME, "/home")
        shell(f"mount --bind --make-private {source} {target}; umount --lazy {source}")
    if ("disk-full" in faults) != os.path.exists("/tmp/railyard-lab-filler"):
        fill = "mount -t tmpfs -o size=1M full /tmp; head -c 1M /dev/zero >/tmp/railyard-lab-filler"
        shell(fill if "disk-full" in faults else "umount --lazy /tmp")


if __name__ == "__main__":
    main()
