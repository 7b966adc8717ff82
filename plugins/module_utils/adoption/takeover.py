"""The changes of an adoption that come before and after site.yml."""

from __future__ import annotations

import os
import shutil
import tarfile
import uuid
from pathlib import Path

from ..backup import controller, slurm_data, space
from ..backup.places import Places
from ..disk import write_atomically
from ..errors import Refusal
from ..records import RECORD_FORMAT, Cluster
from ..slurm import accounting_record, install, last_good, retirement
from ..store import LIVE_MUNGE_KEY, Store
from .foreign import Foreign

FETCHED = Path("/run/slurm/conf")
OLD_FILES = Path("/etc/slurm.before-railyard")


def back_up(foreign: Foreign) -> Path:
    """A plain archive, so that the way back needs nothing of Railyard's."""
    directory = Places().backups
    target = directory / f"before-adoption-{controller.stamp()}.tgz"
    with space.writing_to(directory):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with controller.draft_in(directory) as draft:
            state = Path(foreign.conf.value("StateSaveLocation"))
            slurm_data.await_saved_queue(state)
            slurm_data.copy_queue(state, draft / "state")
            if foreign.database.qos:
                slurm_data.dump_history(draft / "accounting.sql")
            shutil.copytree(install.DIRECTORY, draft / "etc-slurm", ignore_dangling_symlinks=True)
            shutil.copy2(LIVE_MUNGE_KEY, draft)
            members, packed = sorted(draft.iterdir()), draft / "archive"
            with tarfile.open(packed, "w:gz", compresslevel=3) as archive:
                for path in members:
                    archive.add(path, path.name)
            packed.chmod(0o600)
            os.replace(packed, target)
    return target


def claim(store: Store, name: str, planned_conf: str) -> Cluster:
    write_atomically(last_good.ADOPTED, planned_conf.encode())
    # Railyard created none of its accounts, and so never deletes one.
    accounting_record.save(store.directory, retirement.Owned())
    cluster = Cluster(format=RECORD_FORMAT, id=str(uuid.uuid4()), name=name, user_ids={}, group_ids={})
    # Last: until it exists, the next attempt begins afresh.
    store.save_cluster(cluster)
    return cluster


def keep_munge_key(store: Store) -> None:
    if not store.munge_key():
        store.save_munge_key(LIVE_MUNGE_KEY.read_bytes())


def outdated_files() -> list[Path]:
    """This host's own copies of what the controller now serves. They would outrank it for Slurm's commands."""
    if not (FETCHED / "slurm.conf").exists():
        raise Refusal("This host has not fetched Slurm's configuration. Mend the error above, and run adopt again.")
    own = [install.DIRECTORY / path.name for path in sorted(FETCHED.iterdir()) if path.is_file()]
    return [path for path in own if path.exists() and path.resolve() != (FETCHED / path.name).resolve()]


def put_aside(paths: list[Path], runs_jobs: bool) -> None:
    """A running job's environment names /etc/slurm/slurm.conf, so a compute node gets links in their place."""
    OLD_FILES.mkdir(mode=0o755, exist_ok=True)
    for path in paths:
        shutil.copy2(path, OLD_FILES)
    # slurm.conf comes last, since it includes others from beside itself.
    for name in sorted((path.name for path in FETCHED.iterdir()), key="slurm.conf".__eq__) if runs_jobs else []:
        link = install.DIRECTORY / f".{name}.railyard"
        link.unlink(missing_ok=True)
        link.symlink_to(FETCHED / name)
        os.replace(link, install.DIRECTORY / name)
    for path in [] if runs_jobs else sorted(paths, key=lambda path: path.name != "slurm.conf"):
        path.unlink()
