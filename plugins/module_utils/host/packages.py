"""What dpkg and apt already have."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from .. import programs

APT_LISTS = Path("/var/lib/apt/lists")
LISTS_FRESH_SECONDS = 3600


def installed_versions(names: Sequence[str]) -> dict[str, str]:
    if not names:
        return {}
    # It exits 1 when any name is unknown, and still lists the others.
    listing = programs.run(["dpkg-query", "-W", "-f", "${Package} ${db:Status-Status} ${Version}\n", "--", *names])
    rows = (line.split() for line in listing.stdout.splitlines())
    return {row[0]: row[2] for row in rows if row[1] == "installed"}


def lists_are_stale() -> bool:
    if not any(APT_LISTS.glob("*Packages*")) or not (APT_LISTS / "partial").exists():
        return True
    updated = (APT_LISTS / "partial").stat().st_mtime
    sources = (path.stat().st_mtime for path in Path("/etc/apt").glob("sources.list.d/*"))
    return updated < max([time.time() - LISTS_FRESH_SECONDS, *sources])
