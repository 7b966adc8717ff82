"""What a backup takes from the first controller, and how it goes back."""

from __future__ import annotations

import json
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from .. import programs
from ..acceptance.run import REPORTS
from ..errors import Refusal
from ..host.systemd import Unit
from ..slurm import commands, install, versions
from ..slurm.syntax import first_values
from ..store import Store
from . import archive

DATABASE = "slurm_acct_db"
BACKUPS = Path("/var/backups/railyard")
SECONDS = 6 * 3600
COPY_ATTEMPTS = 10


def take(directory: Path) -> Path:
    """Slurm goes on running."""
    store = Store()
    if (cluster := store.cluster()) is None or store.restoring.exists():
        raise Refusal("This controller has no working cluster to back up. Run site.yml or restore first.")
    BACKUPS.mkdir(mode=0o700, parents=True, exist_ok=True)
    stamp = time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime())
    target = directory / f"{cluster['name']}-{stamp}.tar.gz"
    with tempfile.TemporaryDirectory(dir=BACKUPS, prefix=".") as name:
        draft = Path(name)
        dump = ["mariadb-dump", "--single-transaction", "--routines", "--add-drop-database", "--databases", DATABASE]
        programs.output_of([*dump, f"--result-file={draft}/accounting.sql"], SECONDS)
        with store.locked():
            shutil.copytree(store.directory, draft / "store", ignore=shutil.ignore_patterns("lock", ".*"))
            _copy_at_rest(Path(first_values(install.loaded_conf(), "StateSaveLocation")[0]), draft / "state")
        if REPORTS.exists():
            shutil.copytree(REPORTS, draft / "reports")
        release = programs.output_of(["slurmctld", "-V"]).split()[-1]
        archive.pack(draft, {"cluster": cluster["name"], "time": stamp, "slurm": release}, target)
    return target


def _copy_at_rest(source: Path, target: Path) -> None:
    """slurmctld replaces its files one by one, so a copy counts only if the queue's stayed the same throughout."""

    def saved() -> list[tuple[str, int]]:
        return [(path.name, path.stat().st_ino) for path in sorted(source.glob("*_state"))]

    for _ in range(COPY_ATTEMPTS):
        try:
            before = saved()
            shutil.copytree(source, target, ignore=shutil.ignore_patterns("heartbeat*", "*.new"), dirs_exist_ok=True)
            if saved() == before:
                return
        except OSError as error:
            if "No such file" not in str(error):
                raise
    raise Refusal("Slurm's state changed during each of ten copies. Try again when fewer jobs start and end.")


def stage(source: Path, overwrite: bool, check_mode: bool) -> dict[str, Any]:
    """Puts the records and secrets in place with one rename. `finish` does the rest, once Slurm is installed."""
    store = Store()
    with tempfile.TemporaryDirectory(dir=store.directory.parent, prefix=".railyard-") as name:
        draft = Path(name)
        manifest = archive.unpack(source, draft)
        if (store.cluster() or Unit("slurmctld").active) and not (overwrite or store.restoring.exists()):
            raise Refusal("This controller has a cluster already. To go back to the backup, set restore_overwrite.")
        if check_mode:
            return manifest
        if store.cluster() and not store.restoring.exists():
            take(BACKUPS)
        for unit in filter(lambda unit: unit.exists, map(Unit, ("slurmctld", "slurmdbd"))):
            unit.control("stop")
        (draft / "store/restoring").mkdir()
        for part in ("state", "accounting.sql", archive.MANIFEST):
            (draft / part).rename(draft / "store/restoring" / part)
        if overwrite:
            (draft / "store/restoring/overwrite").touch()
        if (draft / "reports").exists():
            shutil.copytree(draft / "reports", REPORTS, dirs_exist_ok=True)
            REPORTS.chmod(0o755)
        (draft / "store").chmod(0o700)
        if store.directory.exists():
            store.directory.rename(draft / "replaced")
        (draft / "store").rename(store.directory)
    return manifest


def finish(state_directory: str) -> None:
    """Needs MariaDB to run, and Slurm not to."""
    staged, state = Store().restoring, Path(state_directory)
    old = versions.release_of(json.loads((staged / archive.MANIFEST).read_text())["slurm"])
    new = versions.release_of(programs.output_of(["slurmctld", "-V"]))
    if old and new:
        versions.check_jump(old, new)
    for name in ("slurmctld", "slurmdbd"):
        Unit(name).control("stop")
    programs.output_of(["sh", "-c", 'exec mariadb <"$0"', str(staged / "accounting.sql")], SECONDS)
    install.make_state_directory(state_directory)
    # State on shared storage has outlived the controller, and is newer than the backup's.
    if (staged / "overwrite").exists() or not (state / "node_state").exists():
        (staged / "overwrite").touch()
        programs.output_of(["find", state_directory, "-mindepth", "1", "-delete"], SECONDS)
        programs.output_of(["chown", "-R", "slurm:slurm", str(staged / "state")], SECONDS)
        programs.output_of(["cp", "--archive", f"{staged}/state/.", state_directory], SECONDS)
    # The operator's own files. Railyard's are written anew.
    for path in commands.LAST_GOOD_CONF.parent.iterdir():
        if not (install.DIRECTORY / path.name).exists():
            programs.output_of(["cp", "--archive", str(path), str(install.DIRECTORY)])
    shutil.rmtree(staged.rename(staged.with_name(".restored")))
