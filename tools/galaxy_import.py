"""Builds the tarball and gives it to Galaxy's own importer: `python -m tools.galaxy_import`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.collection import ROOT, build_tarball, tool_environment

LOCK = ROOT / "tools/galaxy-importer.lock"
# `make lint` runs ansible-lint already, and to the importer its findings are only warnings.
SETTINGS = "[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n"


def run_importer(tarball: Path) -> subprocess.CompletedProcess[str]:
    """It writes importer_result.json beside the tarball."""
    programs = tool_environment("galaxy", LOCK)
    settings = tarball.with_name("galaxy-importer.cfg")
    settings.write_text(SETTINGS)
    path = os.pathsep.join([str(programs), os.environ["PATH"]])
    return subprocess.run(
        [programs / "python", "-m", "galaxy_importer.main", tarball],
        cwd=tarball.parent,
        env=os.environ | {"PATH": path, "GALAXY_IMPORTER_CONFIG": str(settings)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        outcome = run_importer(build_tarball(Path(directory)))
    print(outcome.stdout, end="")
    sys.exit(outcome.returncode)
