#!/usr/bin/python3
"""The lab's simulated modprobe. Loading a module only makes it appear in /sys/module."""

from __future__ import annotations

import lzma
import re
import sys
from pathlib import Path

LOADED = Path("/run/railyard-lab/module")
IN_TREE = ("ib_umad", "ib_uverbs", "ib_ipoib")


def find(name: str) -> Path | None:
    # Debian's packages give their modules longer names, and reach them by alias.
    files = Path("/lib/modules").rglob("*.ko*")
    return next((p for p in files if re.sub(r"-current(-open)?|\.ko.*", "", p.name).replace("-", "_") == name), None)


def main(arguments: list[str]) -> str | None:
    names = [word for word in arguments if word != "--"]
    if len(names) != 1 or names[0].startswith("-"):
        return "This simulated modprobe takes one module's name."
    name = names[0].replace("-", "_")
    if (LOADED / name).exists():
        return None
    path = find(name)
    if path is None and name not in IN_TREE:
        return f"modprobe: FATAL: Module {name} not found"
    if name == "nvidia" and (LOADED / "nouveau").exists():
        return "modprobe: ERROR: could not insert 'nvidia': No such device"
    if name == "nvidia_peermem" and not (LOADED / "mlx_compat").exists():
        return "modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument"
    (LOADED / name).mkdir()
    if name == "nvidia" and path:
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        (LOADED / "nvidia/version").write_bytes(re.findall(rb"\0version=([\d.]+)", data)[0])
        Path("/usr/local/bin/nvidia-smi").symlink_to("/opt/railyard-lab/nvidia_smi.py")
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
