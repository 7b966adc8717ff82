"""Generates the galaxy_info in each role's meta/main.yml, from galaxy.yml and the role's argument spec."""

from __future__ import annotations

import re
from pathlib import Path

import yaml

from tools.collection import ROOT, entry_point, roles

NOTICE = "# `make docs` writes galaxy_info from galaxy.yml and argument_specs.yml.\n"
OLD_BLOCK = re.compile(rf"^(?:{re.escape(NOTICE)})?galaxy_info:.*\n(?: .*\n)*", re.MULTILINE)


def render(role: Path) -> str:
    galaxy = yaml.safe_load((ROOT / "galaxy.yml").read_text())
    info = {
        "standalone": False,
        "description": entry_point(role)["short_description"],
        "author": ", ".join(galaxy["authors"]),
        "license": ", ".join(galaxy["license"]),
    }
    path = role / "meta/main.yml"
    written_by_hand = OLD_BLOCK.sub("", path.read_text()) if path.exists() else "---\n"
    return written_by_hand + NOTICE + yaml.safe_dump({"galaxy_info": info}, sort_keys=False, width=110)


def files() -> dict[Path, str]:
    return {role / "meta/main.yml": render(role) for role in roles()}
