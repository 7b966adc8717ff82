"""Takes a backup on the first controller."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import Refusal, some_of
from ..store import RESTORE, Store
from . import archive, encryption, kubernetes_data, salvage, slurm_data, space, without_slurm
from .places import Places
from .salvage import Salvage

DRAFT = ".railyard-draft-"


def stamp() -> str:
    """Returns the current time in the form that file names use."""
    return time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime())


def take(places: Places, directory: Path, recipients: Sequence[str] = (), label: str = "") -> Path:
    """Writes a backup to `directory` while Slurm keeps running, and returns its path.

    `label` goes into the archive's name, after the time.
    """
    with space.writing_to(places.backups):
        places.backups.mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft_in(places.backups) as draft:
            with Store(places.store).locked(read_only=not places.store.is_dir()):
                name, state = _copy_store(places, draft / "store")
                if state:
                    slurm_data.await_saved_queue(state)
                    slurm_data.copy_queue(state, draft / "state")
            if state:
                slurm_data.dump_history(draft / "accounting.sql")
            kubernetes_data.save_snapshot(places.store, draft)
            if places.reports.exists():
                shutil.copytree(places.reports, draft / "reports")
            facts = {"cluster": name, "time": stamp(), "slurm": slurm_data.installed_version() if state else None}
            target = directory / f"{name}-{facts['time']}{label}.tar.gz{encryption.SUFFIX if recipients else ''}"
            archive.pack(draft, facts, target, recipients)
    return target


def check(places: Places) -> tuple[str, salvage.Configuration | None]:
    """Refuses a controller that is damaged, and otherwise returns the cluster's name and any Slurm configuration.

    Backups of a damaged controller would in time replace all the good ones.
    """
    if Store(places.store).restoring.exists():
        raise Refusal("A restore is unfinished on this controller. Run site.yml to finish it.")
    if not places.store.exists() and not places.cluster_id.exists():
        raise Refusal("This controller has no cluster to back up. Run site.yml, or the playbook restore.")
    found = salvage.examine(places.store, places.slurm_conf)
    kubernetes_data.check(places.store)
    damaged = found.damaged or _key_not_in_use(found, places)
    if kubernetes_data.is_alone() and not (damaged := without_slurm.damaged_parts(found)) and found.cluster:
        return found.cluster["name"], None
    if damaged or not (found.cluster and found.configuration):
        raise Refusal(
            f"No backup was taken, because {some_of(damaged)} in {places.store} is damaged or missing. "
            f"Run site.yml, which mends it or says how, or {RESTORE}."
        )
    state = places.at(found.configuration.value("StateSaveLocation"))
    # A new slurmctld has saved no queue yet.
    if not (
        slurm_data.has_queue(state) if any(state.glob("job_state*")) else slurm_data.is_readable(state, "node_state")
    ):
        raise Refusal(
            f"No backup was taken, because Slurm's state in {state} is damaged or missing. "
            f"If slurmctld runs, restart it, which writes the state anew. Otherwise {RESTORE}."
        )
    return found.cluster["name"], found.configuration


@contextmanager
def draft_in(directory: Path) -> Iterator[Path]:
    """Locks the directory and yields a temporary directory in it.

    Because of the lock, any other draft there was left by a run that was killed, and is deleted.
    """
    lock = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for leftover in directory.glob(f"{DRAFT}*"):
            shutil.rmtree(leftover)
        with tempfile.TemporaryDirectory(dir=directory, prefix=DRAFT) as name:
            yield Path(name)
    finally:
        os.close(lock)


def copy_configuration(configuration: salvage.Configuration, store: Path) -> None:
    """Copies Slurm's configuration into a store, without its secrets and with its checksums if it has any."""
    ignored = shutil.ignore_patterns("slurmdbd.conf", ".*", "*.key")
    source = configuration.directory
    shutil.copytree(source, store / salvage.CONFIGURATION, ignore=ignored, ignore_dangling_symlinks=True)
    if checksums := configuration.checksums_file:
        shutil.copy2(checksums, store)


def _copy_store(places: Places, target: Path) -> tuple[str, Path | None]:
    name, configuration = check(places)
    left_out = ("lock", ".*", salvage.CONFIGURATION, salvage.CONFIGURATION_CHECKSUMS)
    shutil.copytree(places.store, target, ignore=shutil.ignore_patterns(*left_out))
    if configuration is None:
        return name, None
    copy_configuration(configuration, target)
    return name, places.at(configuration.value("StateSaveLocation"))


def _key_not_in_use(found: Salvage, places: Places) -> list[str]:
    """Lists the stored munge key as damaged if munge uses another. A truncated key can still have a valid length."""
    in_use = salvage.whole_key(salvage.content(places.munge_key))
    return [salvage.MUNGE_KEY] if in_use not in (None, found.munge_key, found.next_key) else []
