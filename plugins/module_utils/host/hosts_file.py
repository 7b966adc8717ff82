"""Keeps the cluster's names in /etc/hosts, and its host keys in the files by which SSH trusts a host.

This file is also installed on every host as the program `railyard-hosts`, so it imports nothing of Railyard's.
"""

from __future__ import annotations

import difflib
import fcntl
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

HOSTS = Path("/etc/hosts")
TABLE = Path("/etc/railyard/hosts")
# Slurm hands this copy to every node, so hosts outside a --limit run learn new names too.
SLURM_COPY = "railyard-hosts.conf"
SLURM_DIRECTORIES = ("/etc/slurm", "/run/slurm/conf")
ENTRY = "#host "
KEY = "#key "
MARK = "  # Railyard"
# The role workspace writes this file. Only while it exists are the other hosts trusted.
SSH_CLIENT_CONF = Path("/etc/ssh/ssh_config.d/railyard.conf")
KNOWN_HOSTS, TRUSTED_HOSTS = Path("/etc/ssh/ssh_known_hosts2"), Path("/etc/ssh/shosts.equiv")
BEGIN, END = "# BEGIN Railyard's hosts\n", "# END Railyard's hosts\n"


def render_table(entries: list[tuple[str, list[str]]], keys: Sequence[tuple[str, str]] = ()) -> str:
    """Returns the table of the cluster's addresses, with their names and SSH host keys.

    Every line is a comment, so that slurm.conf can include it.
    """
    hosts = "".join(f"{ENTRY}{address} {' '.join(names)}\n" for address, names in entries)
    return hosts + "".join(f"{KEY}{address} {key}\n" for address, key in keys)


def trust(table: str) -> dict[Path, list[str]]:
    """Returns Railyard's lines for each of SSH's two files."""
    names_of = {address: names for address, *names in _rows(table, ENTRY)}
    hosts = [([*names_of[address], address], key) for address, *key in _rows(table, KEY) if address in names_of]
    return {
        KNOWN_HOSTS: [" ".join([",".join(names), *key]) for names, key in hosts],
        TRUSTED_HOSTS: [name for names, _ in hosts for name in names],
    }


def with_own_lines(text: str, lines: list[str]) -> str:
    """Railyard's lines come last, so that an operator's line which refuses a host counts first."""
    rest = re.sub(f"{BEGIN}.*?{END}", "", text, flags=re.DOTALL).replace(BEGIN, "")
    if not lines:
        return rest
    return "".join([*(f"{line}\n" for line in rest.splitlines()), BEGIN, *(f"{line}\n" for line in lines), END])


def _rows(table: str, kind: str) -> list[list[str]]:
    return [line.removeprefix(kind).split() for line in table.splitlines() if line.startswith(kind)]


def merge(hosts: str, table: str) -> str:
    """Returns the new text of /etc/hosts.

    The table's lines come first, and its names are removed from lines that contradict it, such as that of 127.0.1.1.
    """
    entries = _rows(table, ENTRY)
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
    trusted = trust(table if SSH_CLIENT_CONF.exists() else "")
    before = {path: path.read_text(errors="surrogateescape") if path.exists() else "" for path in (HOSTS, *trusted)}
    after = {path: with_own_lines(before[path], lines) for path, lines in trusted.items()}
    after[HOSTS] = merge(before[HOSTS], table)
    changed = [path for path in before if before[path] != after[path]]
    if check:
        for path in changed:
            diff = difflib.unified_diff(
                before[path].splitlines(True), after[path].splitlines(True), str(path), str(path)
            )
            sys.stdout.buffer.write("".join(diff).encode(errors="replace"))
        return 1 if changed else 0
    if table != TABLE.read_text():
        replace(TABLE, table)
        os.utime(TABLE, ns=(modified, modified))
    for path in changed:
        replace(path, after[path])
    return 0


if __name__ == "__main__":
    sys.exit(main(check="--check" in sys.argv))
