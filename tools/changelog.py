"""Generates CHANGELOG.rst with antsibull-changelog, from changelogs/.

That program shows only what has been released. To show the fragments too, they are released in a temporary copy.
A real release is `antsibull-changelog release`, after the version in galaxy.yml has been raised.
"""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from tools.collection import ROOT, collection_version, program


def next_version() -> str:
    version = collection_version()
    if version not in yaml.safe_load((ROOT / "changelogs/changelog.yaml").read_text())["releases"]:
        return version
    major, minor, _patch = version.split(".")
    return f"{major}.{int(minor) + 1}.0"


def files() -> dict[Path, str]:
    version = next_version()
    has_fragments = any(ROOT.glob("changelogs/fragments/*.y*ml"))
    action = ["release", "--version", version] if has_fragments else ["generate"]
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(ROOT / "changelogs", Path(copy, "changelogs"))
        shutil.copy(ROOT / "galaxy.yml", copy)
        subprocess.run([program("antsibull-changelog"), *action], cwd=copy, check=True)
        text = Path(copy, "CHANGELOG.rst").read_text()
    return {ROOT / "CHANGELOG.rst": text.replace(_heading(f"v{version}"), _heading(f"v{version} (not yet released)"))}


def _heading(title: str) -> str:
    return f"{title}\n{'=' * len(title)}\n"
