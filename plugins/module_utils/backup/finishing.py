"""The second half of a restore: loads the queue and history that `restoring` staged, once Slurm is installed."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..slurm import install, versions
from ..store import Store
from . import archive, controller, salvage, slurm_data, space
from .places import Places

# Empty files among the staged parts, which tell `finish` what `stage` decided. Release 0.1.0 knew only the first.
REPLACE_QUEUE = "overwrite"
KEEP_HISTORY = "keep-history"


def finish(places: Places, state_directory: str) -> list[str]:
    """Loads the staged queue and accounting history, and returns lines for the operator.

    MariaDB must be running. A part that is to be kept is not touched, and Slurm is stopped only if a part is replaced.
    """
    staged, state = Store(places.store).restoring, places.at(state_directory)
    try:
        manifest = json.loads((staged / archive.MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise Refusal(f"The unfinished restore in {staged} is damaged. Run the playbook restore again.") from error
    # `stage` stopped slurmctld, so somebody has started it since.
    if (staged / REPLACE_QUEUE).exists() and slurm_data.controller_runs():
        raise Refusal(
            "Slurm has been started in the middle of a restore, and may have jobs. Run the playbook restore again."
        )
    # State on shared storage outlives a controller, and is newer than the backup's.
    has_queue = slurm_data.controller_runs() or slurm_data.has_queue(state)
    loads_queue = (staged / REPLACE_QUEUE).exists() or not has_queue
    if not loads_queue and (owner := slurm_data.cluster_name_in(state)) not in ("", manifest["cluster"]):
        raise Refusal(
            f"{state} holds the queue of the cluster {owner}. Correct StateSaveLocation in slurm_conf, "
            "or to lose that queue, run the playbook restore with restore_queue=backup."
        )
    has_history = slurm_data.has_history(manifest["cluster"])
    loads_history = not (has_history and (staged / KEEP_HISTORY).exists())
    lines = []
    if loads_queue or loads_history:
        check_version(manifest["slurm"])
        install.make_state_directory(str(state))
        slurm_data.stop_daemons()
        lines += _set_slurm_data_aside(places, state if loads_queue else None, has_history and loads_history)
    if not (loads_queue or slurm_data.controller_runs()):
        lines += slurm_data.fall_back(state)
    # Change each marker before loading, so that after an interruption a half-loaded part is loaded again.
    if loads_history:
        (staged / KEEP_HISTORY).unlink(missing_ok=True)
        slurm_data.load_history(staged / "accounting.sql")
    if loads_queue:
        (staged / REPLACE_QUEUE).touch()
        slurm_data.replace_queue(state, staged / "state")
    # Restore the missing files of /etc/slurm. This is for the operator's own, since the run rewrites Railyard's.
    for path in (places.store / salvage.CONFIGURATION).iterdir():
        if not (places.slurm_conf / path.name).exists():
            programs.output_of(["cp", "--archive", str(path), str(places.slurm_conf)])
    shutil.rmtree(staged.with_name(".restored"), ignore_errors=True)
    shutil.rmtree(staged.rename(staged.with_name(".restored")))
    sources = {True: "taken from the backup", False: "kept as it was"}
    return [f"The queue was {sources[loads_queue]}.", f"The history was {sources[loads_history]}.", *lines]


def check_version(saved_by: str) -> None:
    """Refuses a backup whose Slurm data the installed release cannot read."""
    old, new = versions.release_of(saved_by), versions.release_of(slurm_data.installed_version())
    if old and new:
        versions.check_jump(old, new)


def new_aside_directory(places: Places) -> Path:
    """Creates a directory for what a restore replaces, and returns it."""
    places.set_aside.mkdir(mode=0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=places.set_aside, prefix=f"{controller.stamp()}-"))


def _set_slurm_data_aside(places: Places, state: Path | None, history: bool) -> list[str]:
    has_state = bool(state and any(state.iterdir()))
    if not (has_state or history):
        return []
    aside = new_aside_directory(places)
    lines = [f"What they replaced is in {aside}."]
    if has_state:
        with space.writing_to(aside):
            programs.output_of(["cp", "--archive", f"{state}/.", str(aside / "state")], slurm_data.SECONDS)
    if history:
        try:
            with space.writing_to(aside):
                slurm_data.dump_history(aside / "accounting.sql")
        except space.DiskFull:
            raise
        except Refusal:  # A damaged database is a reason to restore.
            lines.append("The earlier history could not be read, so it is not there.")
    return lines
