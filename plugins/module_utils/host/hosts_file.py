"""Keeps the cluster's names in /etc/hosts.

This file is also installed on every host as the program `railyard-hosts`, so it imports nothing of Railyard's.
"""

from __future__ import annotations

import difflib
import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

HOSTS = Path("/etc/hosts")
TABLE = Path("/etc/railyard/hosts")
# Slurm hands this copy to every node, so hosts outside a --limit run learn new names too.
SLURM_COPY = "railyard-hosts.conf"
SLURM_DIRECTORIES = ("/etc/slurm", "/run/slurm/conf")
ENTRY = "#host "
MARK = "  # Railyard"


def render_table(entries: list[tuple[str, list[str]]]) -> str:
    """Returns the table of the cluster's addresses and names.

    Every line is a comment, so that slurm.conf can include it.
    """
    return "".join(f"{ENTRY}{address} {' '.join(names)}\n" for address, names in entries)


def merge(hosts: str, table: str) -> str:
    """Returns the new text of /etc/hosts.

    The table's lines come first, and its names are removed from lines that contradict it, such as that of 127.0.1.1.
    """
    entries = [line.removeprefix(ENTRY).split() for line in table.splitlines() if line.startswith(ENTRY)]
    address_of = {name.lower(): address for address, *names in entries for name in names}
    lines = [" ".join(entry) + MARK for entry in entries]
    for line in hosts.splitlines():
        if line.endswith(MARK):
            continue
        fields, _, comment = line.partition("#")
        address, *names = fields.split() or [""]
        kept = [name for name in names if not _shadows(name.lower(), address, address_of)]
        if kept == names:
            lines.append(line)
        elif kept:
            lines.append(" ".join([address, *kept, *([f"#{comment}"] if comment else [])]))
    return "".join(f"{line}\n" for line in lines)


def _shadows(name: str, address: str, address_of: dict[str, str]) -> bool:
    """Whether a line with this name and address would give one of the cluster's hosts a wrong address."""
    if address.startswith("127.") or address == "::1":
        return name.partition(".")[0] in address_of
    return ":" not in address and address_of.get(name, address) != address


def replace(path: Path, text: str) -> None:
    """Replaces the file's content, in one step where that is possible."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.railyard")
    draft.write_text(text, errors="surrogateescape")
    draft.chmod(0o644)
    try:
        os.replace(draft, path)
    except OSError:
        # The file is a mount point, as in many containers.
        path.write_text(text, errors="surrogateescape")
        draft.unlink()


def newest_table() -> tuple[int, str]:
    """Returns the modification time and text of the newest table, from Railyard's copy or Slurm's."""
    tables = [(TABLE.stat().st_mtime_ns, TABLE.read_text())]
    for directory in SLURM_DIRECTORIES:
        copy = Path(directory, SLURM_COPY)
        with suppress(FileNotFoundError):
            tables.append((copy.stat().st_mtime_ns, copy.read_text()))
    return max(tables, key=lambda table: (ENTRY in table[1], table[0]))


def main(check: bool) -> int:
    lock = os.open(TABLE.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    modified, table = newest_table()
    before = HOSTS.read_text(errors="surrogateescape") if HOSTS.exists() else ""
    after = merge(before, table)
    if check:
        diff = difflib.unified_diff(before.splitlines(True), after.splitlines(True), str(HOSTS), str(HOSTS))
        sys.stdout.buffer.write("".join(diff).encode(errors="replace"))
        return int(before != after)
    if table != TABLE.read_text():
        replace(TABLE, table)
        os.utime(TABLE, ns=(modified, modified))
    if before != after:
        replace(HOSTS, after)
    return 0


if __name__ == "__main__":
    sys.exit(main(check="--check" in sys.argv))
