"""Puts a configuration in force on the controller, or leaves the working one as it is."""

from __future__ import annotations

import os
import shutil
import signal
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..host.hosts_file import SLURM_COPY
from ..host.systemd import Unit, reload_definitions
from ..store import RESTORE
from ..text import HEADER
from . import commands, last_good
from .config_checks import rejection
from .node_trial import NodeTrial
from .syntax import first_values
from .unit_file import UnitFile

DIRECTORY = Path("/etc/slurm")


@dataclass(frozen=True)
class Change:
    files: dict[str, str]  # Only those that differ, by name.
    watched: list[str]  # The paths of all the files that slurmctld reads.
    unit_file: UnitFile | None
    restart: bool
    reaches_nodes: bool  # Whether slurmctld can still talk to the nodes on their old files.


class _JobFailed(Refusal):
    pass


def read_installed(names: list[str]) -> dict[str, str]:
    return {name: (DIRECTORY / name).read_text(errors="replace") for name in names if (DIRECTORY / name).exists()}


def loaded_files() -> dict[str, str]:
    """What Railyard last put in force. /etc/slurm may have been edited since, and serves only if that copy is lost."""
    if files := last_good.read():
        return files
    installed = read_installed(["slurm.conf", SLURM_COPY])
    return installed if installed.get("slurm.conf", "").startswith(HEADER) else {}


def loaded_conf() -> str:
    return loaded_files().get("slurm.conf", "")


def has_run() -> bool:
    """Whether this controller may have jobs to lose."""
    saved_queues = (Path(directory, "job_state") for directory in first_values(loaded_conf(), "StateSaveLocation"))
    return last_good.DIRECTORY.exists() or any(queue.exists() for queue in saved_queues)


def with_wrong_access(names: list[str]) -> list[Path]:
    paths = [DIRECTORY / name for name in names if (DIRECTORY / name).exists()]
    return [path for path in paths if (stat.S_IMODE(path.stat().st_mode), path.stat().st_uid) != (0o644, 0)]


def make_state_directory(path: str) -> None:
    """Creates slurmctld's state directory. Refuses an existing one that has files and belongs to another user."""
    directory = Path(path)
    if directory.is_dir() and directory.owner() != "slurm" and any(directory.iterdir()):
        raise Refusal(f"{path} has files and does not belong to slurm. Give StateSaveLocation a directory of its own.")
    programs.output_of(["install", "--directory", "--owner=slurm", "--group=slurm", "--", path])


def check_saved_queue(directory: Path) -> None:
    """Refuses if the saved queue is missing or empty, because slurmctld would kill the jobs that it does not know."""
    queue, older = directory / "job_state", directory / "job_state.old"
    if queue.exists() and queue.stat().st_size:
        return
    if older.exists() and older.stat().st_size:
        other_way = f"run `cp -p {older} {queue}` on the controller, which forgets jobs that came after that copy"
    else:
        other_way = f"run `rm -r {last_good.DIRECTORY}` on the controller, which gives up the queue"
    raise Refusal(
        f"slurmctld is stopped and its saved queue, {queue}, is missing or empty, so starting it would kill jobs. "
        f"If that directory is on a mount, mount it. Otherwise {RESTORE}, or {other_way}."
    )


def start_on(files: dict[str, str]) -> None:
    """Starts a stopped slurmctld on the configuration that it last had, so that it can be asked about its jobs."""
    installed = read_installed(list(files))
    with _on_trial({name: text for name, text in files.items() if installed.get(name) != text}):
        _load(restart=True)


def put_in_force(change: Change, trial: NodeTrial | None) -> None:
    """Writes the changed files and has slurmctld load them. If that or the trial fails, the old files go back."""
    with trial.holding_jobs_back() if trial else nullcontext():
        try:
            _load_or_go_back(change, trial)
        except _JobFailed as error:
            if trial and trial.job_failure() is None:
                raise rejection(str(error)) from None
            # Jobs fail on the previous configuration too, and the new one may be the cure.
            _load_or_go_back(change, None)
    Unit("slurmctld").mark_loaded(change.watched)


def _load_or_go_back(change: Change, trial: NodeTrial | None) -> None:
    was_running, before, has_loaded = Unit("slurmctld").active, loaded_conf(), False
    after = change.files.get("slurm.conf", "")
    try:
        with _on_trial(change.files), change.unit_file.on_trial() if change.unit_file else nullcontext():
            _carry_state(first_values(before, "StateSaveLocation"), first_values(after, "StateSaveLocation"))
            _load(change.restart)
            has_loaded = True
            if change.files and change.restart and change.reaches_nodes:
                _load(restart=False)  # A restart leaves the nodes on their old files until a reconfiguration.
            if trial:
                _try_on_nodes(trial)
    except Refusal as error:
        if was_running and (has_loaded or not (Unit("slurmctld").active and commands.controller_answers())):
            _load(restart=not has_loaded)
        if was_running and change.files:
            Unit("slurmctld").mark_loaded(change.watched)
        if trial and has_loaded and trial.leave_out_broken_nodes():
            return _load_or_go_back(change, trial)
        if isinstance(error, _JobFailed):
            raise
        raise rejection(str(error)) from None


def _try_on_nodes(trial: NodeTrial) -> None:
    trial.check_daemons()
    if failure := trial.job_failure():
        raise _JobFailed(failure)


def _carry_state(old: list[str], new: list[str]) -> None:
    """Copies the state to a new StateSaveLocation, or slurmctld would forget its drains and its job ids."""
    if old and new and old != new and Path(old[0], "node_state").exists():
        Unit("slurmctld").control("stop")
        programs.output_of(["cp", "--archive", "--", f"{old[0]}/.", new[0]], 600)


def _load(restart: bool) -> None:
    unit, since = Unit("slurmctld"), time.time()
    if unit.definition_changed:
        reload_definitions()
    if unit.active and not restart:
        outcome = programs.run(["scontrol", "reconfigure"], 300, commands.environment())
        if outcome.status:
            raise Refusal(unit.errors_since(since) or outcome.complaint)
    else:
        unit.control("restart")
    programs.wait_for(lambda: not Unit("slurmctld").active or commands.controller_answers(), 120)
    if not (Unit("slurmctld").active and commands.controller_answers()):
        raise Refusal(unit.errors_since(since) or "slurmctld does not answer")


@contextmanager
def _on_trial(files: dict[str, str]) -> Iterator[None]:
    """Installs the files, and puts the previous ones back if the block raises."""
    # A dropped connection must not end the trial before the old files are back.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with tempfile.TemporaryDirectory(dir=DIRECTORY, prefix=".railyard-") as directory:
        previous = Path(directory)
        for name in files:
            if (DIRECTORY / name).exists():
                shutil.copy2(DIRECTORY / name, previous / name)
        try:
            for name, text in files.items():
                write_atomically(DIRECTORY / name, text.encode(), 0o644)
            yield
        except BaseException:
            for name in files:
                if (previous / name).exists():
                    os.replace(previous / name, DIRECTORY / name)
                else:
                    (DIRECTORY / name).unlink(missing_ok=True)
            raise
