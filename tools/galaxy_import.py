"""Builds the tarball and gives it to Galaxy's own importer: `python -m tools.galaxy_import`."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.collection import ROOT, build_tarball

LOCK = ROOT / "tools/galaxy-importer.lock"
ENVIRONMENT = ROOT / ".venv-galaxy"
# `make lint` runs ansible-lint already, and to the importer its findings are only warnings.
SETTINGS = "[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n"


def install_importer() -> None:
    installed = ENVIRONMENT / LOCK.name
    if installed.exists() and installed.read_text() == LOCK.read_text():
        return
    subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
    subprocess.run([ENVIRONMENT / "bin/pip", "install", "--quiet", "--require-hashes", "-r", LOCK], check=True)
    shutil.copy(LOCK, installed)


def run_importer(tarball: Path) -> subprocess.CompletedProcess[str]:
    """It writes importer_result.json beside the tarball."""
    install_importer()
    settings = tarball.with_name("galaxy-importer.cfg")
    settings.write_text(SETTINGS)
    path = os.pathsep.join([str(ENVIRONMENT / "bin"), os.environ["PATH"]])
    return subprocess.run(
        [ENVIRONMENT / "bin/python", "-m", "galaxy_importer.main", tarball],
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
