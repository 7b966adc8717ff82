"""Slurm's own data on the controller: the queue in slurmctld's state directory, and the history in MariaDB."""

from __future__ import annotations

import shutil
import time
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..host.systemd import Unit
from . import space
from .salvage import Configuration, content

DATABASE = "slurm_acct_db"
SECONDS = 6 * 3600
COPY_ATTEMPTS = 10
# slurmctld saves a queue that has changed within five seconds.
SAVE_SECONDS = 7
# How slurmctld begins each state file: the length of this text, then the text.
STATE_HEADER = b"\x00\x00\x00\x11PROTOCOL_VERSION\x00"


def is_readable(state: Path, name: str) -> bool:
    """Whether slurmctld could begin to read this state file.

    Like slurmctld, it tries the previous copy if the last is missing or empty. Only the header is checked, because only
    slurmctld can judge the rest.
    """
    for path in (state / name, state / f"{name}.old"):
        with suppress(OSError), path.open("rb") as file:
            if start := file.read(len(STATE_HEADER)):
                return start == STATE_HEADER
    return False


def has_queue(state: Path) -> bool:
    return is_readable(state, "job_state") and is_readable(state, "node_state")


def fall_back(state: Path) -> list[str]:
    """Replaces a missing or empty job_state with its previous copy, and returns a line that says so.

    That copy is still newer than any backup's. slurmctld must be stopped.
    """
    last, previous = state / "job_state", state / "job_state.old"
    if last.exists() and last.stat().st_size:
        return []
    programs.output_of(["cp", "--archive", str(previous), str(last)], SECONDS)
    return [f"{last} was missing or empty, so Slurm goes on from the copy that it saved just before."]


def cluster_name_in(state: Path) -> str:
    return content(state / "clustername").decode(errors="replace").partition("|")[0].strip()


def controller_runs() -> bool:
    return Unit("slurmctld").active


def job_count(configuration: Configuration | None) -> int | None:
    """Returns the number of jobs in the queue, or None if Slurm does not answer."""
    if configuration is None:
        return None
    environment = {"SLURM_CONF": str(configuration.directory / "slurm.conf")}
    outcome = programs.run(["squeue", "--all", "--noheader", "--format=%i"], env=environment)
    return None if outcome.status else len(outcome.stdout.split())


def installed_version() -> str:
    """Returns slurmctld's version, or an empty string if it is not installed."""
    return "".join(programs.run(["slurmctld", "-V"]).stdout.split()[-1:])


def stop_daemons() -> None:
    for unit in map(Unit, ("slurmctld", "slurmdbd")):
        if unit.exists:
            unit.control("stop")


def await_saved_queue(state: Path) -> None:
    """Waits until the jobs that were submitted or started before this call are on disk. No command forces that."""
    began = time.time()

    def is_saved() -> bool:
        with suppress(FileNotFoundError):  # For a moment, while slurmctld replaces it.
            return (state / "job_state").stat().st_mtime > began
        return False

    if controller_runs():
        programs.wait_for(is_saved, SAVE_SECONDS, pause=0.2)


def copy_queue(state: Path, target: Path) -> None:
    """Copies the state directory while slurmctld runs.

    slurmctld replaces its files one by one, so the copy is repeated until no state file changed during it.
    """

    def saved() -> list[tuple[str, int]]:
        return [(path.name, path.stat().st_ino) for path in sorted(state.glob("*_state"))]

    for _ in range(COPY_ATTEMPTS):
        try:
            before = saved()
            shutil.copytree(state, target, ignore=shutil.ignore_patterns("heartbeat*", "*.new"), dirs_exist_ok=True)
            if saved() == before:
                return
        except OSError as error:
            if "No such file" not in str(error) or space.FULL.search(str(error)):
                raise
    raise Refusal("Slurm's state changed during each of ten copies. Try again when fewer jobs start and end.")


def replace_queue(state: Path, source: Path) -> None:
    programs.output_of(["find", f"{state}/", "-mindepth", "1", "-delete"], SECONDS)
    programs.output_of(["chown", "-R", "slurm:slurm", str(source)], SECONDS)
    programs.output_of(["cp", "--archive", f"{source}/.", str(state)], SECONDS)


def has_history(cluster_name: str) -> bool:
    """Whether the database has this cluster's job table. Refuses if MariaDB does not answer."""
    query = f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{DATABASE}'"
    tables = programs.output_of(["mariadb", "--skip-column-names", "--execute", query]).split()
    return f"{cluster_name}_job_table" in tables


def dump_history(target: Path) -> None:
    options = ["--single-transaction", "--routines", "--add-drop-database", f"--result-file={target}"]
    outcome = programs.run(["mariadb-dump", *options, "--databases", DATABASE], SECONDS)
    if outcome.status:
        target.unlink(missing_ok=True)
        raise Refusal(
            f"The accounting database cannot be read: {outcome.complaint}. "
            "If it is stopped, run `systemctl start mariadb` on the controller. "
            "If it is lost, run the playbook restore with restore_overwrite=true and restore_history=backup."
        )


def load_history(source: Path) -> None:
    programs.output_of(["sh", "-c", 'exec mariadb <"$0"', str(source)], SECONDS)
