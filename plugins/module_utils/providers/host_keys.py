"""Learns a host's SSH keys once for each deployment. Within one, a changed key stays an error."""

from __future__ import annotations

from pathlib import Path

from .. import programs
from ..disk import write_atomically


def mark(deployment: str) -> str:
    return f"railyard-deployment={deployment}"


def scan(address: str, seconds: float) -> list[str]:
    lines: list[str] = []

    def answers() -> bool:
        lines[:] = [
            line for line in programs.run(["ssh-keyscan", "--", address]).stdout.splitlines() if line[:1] != "#"
        ]
        return bool(lines)

    programs.wait_for(answers, seconds)
    return sorted(lines)


def replace(path: Path, keys: dict[str, list[str]]) -> None:
    """`keys` maps an address to its new lines. ssh-keygen finds the old ones, also where names are hashed."""
    old = {
        line
        for address in keys
        for line in programs.run(["ssh-keygen", "-F", address, "-f", str(path)]).stdout.splitlines()
    }
    # A line that begins with @ is an authority or a revocation, and is about more than this host.
    kept = [line for line in read(path).splitlines() if line not in old or line.startswith("@")]
    text = "".join(f"{line}\n" for line in kept + [line for lines in keys.values() for line in lines])
    write_atomically(
        path.resolve(), text.encode(errors="surrogateescape"), path.stat().st_mode & 0o777 if path.exists() else 0o600
    )


def read(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.exists() else ""
