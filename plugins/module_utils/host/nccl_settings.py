"""Puts Railyard's NCCL settings into /etc/nccl.conf, and keeps those that the host's image has there.

This file is installed on GPU nodes as a program, so it imports nothing of Railyard's. It runs again whenever the
file is rewritten, as Azure's images do at each boot. With --check it only shows what it would change.
"""

from __future__ import annotations

import difflib
import json
import os
import sys
from collections.abc import Collection
from pathlib import Path

NCCL_CONF = Path("/etc/nccl.conf")
PLANNED = Path("/etc/railyard/nccl.json")
HEADER = "# Written by Railyard. site.yml undoes changes made here.\n"
KEPT = "# The lines below are not Railyard's, and are kept.\n"
OVERRIDDEN = "# Overridden by Railyard's variables: "


def foreign_lines(text: str) -> list[str]:
    """Returns the lines of an nccl.conf that Railyard did not write."""
    before, _, rest = text.partition(HEADER)
    foreign = before + rest.partition(KEPT)[2]
    return [line.removeprefix(OVERRIDDEN) for line in foreign.splitlines() if line.strip()]


def foreign_settings(text: str) -> dict[str, str]:
    """Returns the settings that Railyard did not write. If a name is repeated the first line counts, as in NCCL."""
    pairs = (line.split("=", 1) for line in reversed(foreign_lines(text)) if "=" in line and not line.startswith("#"))
    return {pair[0]: pair[1] for pair in pairs}


def merged(current: str, planned: str, declared: Collection[str]) -> str:
    """Returns the new nccl.conf, made of the planned settings and the lines that Railyard did not write.

    For the names in `declared`, which the operator chose, the planned value wins. For other names, the host image's
    line wins over what Railyard discovered.
    """
    yielded = foreign_settings(current).keys() - set(declared)
    own = [line for line in planned.removeprefix(HEADER).splitlines() if _name(line) not in yielded]
    kept = [OVERRIDDEN + line if _name(line) in declared else line for line in foreign_lines(current)]
    # KEPT is written even with nothing below it, so that lines which a script appends later are kept.
    return HEADER + "".join(f"{line}\n" for line in [*own, KEPT.rstrip(), *kept])


def _name(line: str) -> str:
    return line.partition("=")[0]


def main(arguments: list[str]) -> int:
    planned = json.loads(PLANNED.read_text())
    before = NCCL_CONF.read_text(errors="surrogateescape") if NCCL_CONF.exists() else ""
    after = merged(before, planned["text"], planned["declared"])
    if after == before and NCCL_CONF.stat().st_mode & 0o777 == 0o644:
        return 0
    if arguments == ["--check"]:
        difference = difflib.unified_diff(before.splitlines(True), after.splitlines(True), "before", "after")
        sys.stdout.buffer.write("".join(difference).encode(errors="replace"))
        return 1
    draft = NCCL_CONF.with_name(f".nccl.conf.{os.getpid()}")
    try:
        draft.write_text(after, errors="surrogateescape")
        draft.chmod(0o644)
        os.replace(draft, NCCL_CONF)
    finally:
        draft.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
