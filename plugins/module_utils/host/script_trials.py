"""Keeps the previous prologs and epilogs until a user's job has passed the changed ones.

During that trial, if a changed script fails, the previous scripts run instead. roles/slurm/files/run-scripts.sh does
that, and ends the trial.
"""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path

SCRIPTS = Path("/etc/railyard/scripts")
TRIALS = Path("/var/lib/railyard-script-trials")


def digest(scripts: Mapping[str, bytes]) -> str:
    """Returns one checksum over the scripts' names and contents."""
    parts = (name.encode() + hashlib.sha256(content).digest() for name, content in sorted(scripts.items()))
    return hashlib.sha256(b"".join(parts)).hexdigest()


def is_changing(kind: str, wanted_digest: str) -> bool:
    """Whether the installed scripts of this kind differ from the wanted ones.

    It is False on a new host, which has no previous scripts and takes no user's job before its test job.
    """
    installed = SCRIPTS / kind
    scripts = {path.name: path.read_bytes() for path in installed.glob("*") if path.is_file()}
    return installed.is_dir() and digest(scripts) != wanted_digest


def begin(kind: str) -> None:
    """Saves the installed scripts as the previous ones, unless they are still on trial themselves."""
    trial = TRIALS / kind
    trial.mkdir(mode=0o700, parents=True, exist_ok=True)
    TRIALS.chmod(0o755)
    (trial / "failure").unlink(missing_ok=True)
    if not is_on_trial(kind):
        shutil.rmtree(trial / "draft", ignore_errors=True)
        shutil.copytree(SCRIPTS / kind, trial / "draft")
        # slurmctld runs its hooks as the slurm user.
        for path in [trial, *trial.rglob("*")] if kind.startswith("controller") else []:
            shutil.chown(path, "slurm")
        (trial / "draft").rename(trial / "previous")


def is_on_trial(kind: str) -> bool:
    return (TRIALS / kind / "previous").is_dir()


def failure(kind: str) -> str | None:
    """Returns the report of a changed script that failed during the trial, if one did."""
    path = TRIALS / kind / "failure"
    return path.read_text(errors="replace").strip() if is_on_trial(kind) and path.exists() else None
