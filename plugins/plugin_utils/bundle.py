"""A program of module_utils, with all that it imports, as files for railyard.gpu.ensure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "module_utils"
LIBRARY, PACKAGE = "/usr/local/lib/railyard", "railyard_node"
_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def sources(module: str) -> dict[Path, str]:
    found: dict[Path, str] = {}
    waiting = [SOURCE.joinpath(*module.split(".")).with_suffix(".py")]
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        found[path] = path.read_text()
        for dots, name, members in _IMPORT.findall(found[path]):
            target = path.parents[len(dots) - 1].joinpath(*name.split("."))
            named = [target / member for member in re.findall(r"\w+", members)] if target.is_dir() else [target]
            waiting += [each.with_suffix(".py") for each in named]
    return found


def files(programs: Mapping[str, str]) -> list[dict[str, str]]:
    """`programs` has each command's path, with its module."""
    library = {path: text for module in programs.values() for path, text in sources(module).items()}
    return [
        *(
            {"path": f"{LIBRARY}/{PACKAGE}/{path.relative_to(SOURCE)}", "content": text}
            for path, text in sorted(library.items())
        ),
        *({"path": path, "content": _launcher(module), "mode": "0755"} for path, module in programs.items()),
    ]


def _launcher(module: str) -> str:
    start = f"import sys\n\nsys.path.insert(0, {LIBRARY!r})\nfrom {PACKAGE}.{module} import main\n"
    return f"#!/usr/bin/python3 -I\n{start}\nsys.exit(main())\n"
