"""The first half of a restore: verifies the backup, replaces the store, and stages Slurm's data for `finishing`."""

from __future__ import annotations

import base64
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..disk import write_atomically
from ..errors import Refusal, some_of
from ..records import Cluster
from ..store import Store
from . import archive, controller, decision, mending, salvage, slurm_data, space, without_slurm
from .decision import AUTO, BACKUP, KEEP, Situation, Wishes
from .finishing import KEEP_HISTORY, REPLACE_QUEUE, check_version, new_aside_directory
from .places import Places
from .salvage import Salvage


class Staged(NamedTuple):
    cluster_name: str
    time: str
    # What was decided, in sentences for the operator.
    lines: list[str]
    # The name and address of each host that has to be discovered again.
    unrecorded: dict[str, str]


def stage(places: Places, source: Path, wishes: Wishes, answers: Sequence[str], check_mode: bool) -> Staged:
    """Verifies the backup, replaces the controller's store, and leaves Slurm's data there for `finishing.finish`.

    Each of `answers` is another host's cluster id and, in base64, its munge key.
    """
    with space.writing_to(places.store.parent), controller.draft_in(places.store.parent) as draft:
        unpacked, new = draft / "unpacked", draft / "store"
        manifest, saved = archive.unpack(source, unpacked), salvage.examine(unpacked / "store")
        if saved.cluster is None:
            raise Refusal("The cluster's record is damaged in this backup. Nothing was changed: give another.")
        if wishes.kubernetes_is_lost:
            _check_snapshot(manifest, unpacked / "store")
            if not wishes.overwrite and _needs_no_mending(places, saved, manifest):
                return Staged(manifest["cluster"], manifest["time"], ["The controller is left as it is."], {})
        if manifest["format"] == archive.FORMAT_WITHOUT_SLURM:
            lines = _stage_without_slurm(places, saved, new, wishes, check_mode)
            return Staged(manifest["cluster"], manifest["time"], lines, {})
        in_use = _keys_in_use(answers, saved.cluster)
        lines = [] if check_mode else _back_up_before_going_back(places, saved, in_use, wishes)
        can_lock = (places.store / "lock").is_file() and not check_mode
        with Store(places.store).locked(read_only=not can_lock):
            # Examine the controller again, because a job may have arrived during the backup above.
            live = salvage.examine(places.store, places.slurm_conf)
            situation = _observe(places, live, saved, in_use)
            goes_back = decision.goes_back(situation, wishes)
            is_ours = situation.same_cluster or (situation.same_cluster is None and wishes.queue == KEEP)
            if is_ours and (own_key := salvage.whole_key(salvage.content(places.munge_key))):
                in_use.insert(0, own_key)
            ours = live if is_ours else None
            key = decision.munge_key(in_use, ours, saved)
            if is_ours and not goes_back:
                unrecorded = mending.write_records(new, _own_record(places, live) or saved.cluster, saved, live)
            else:
                unrecorded = mending.write_records(new, saved.cluster, saved, None)
            mending.write_secrets(new, key, saved, ours)
            if goes_back or wishes.history == BACKUP:
                check_version(manifest["slurm"])
            _stage_slurm_data(unpacked, Store(new).restoring, goes_back, _keeps_history(places, wishes, goes_back))
            lines += _report(situation, live, goes_back, key != saved.munge_key, unrecorded)
            if not check_mode:
                if goes_back:
                    slurm_data.stop_daemons()
                _put_reports_back(unpacked / "reports", places.reports, goes_back)
                lines += _swap(places, new)
                _align_controller(places)
    return Staged(manifest["cluster"], manifest["time"], lines, unrecorded)


def _check_snapshot(manifest: dict[str, Any], saved_store: Path) -> None:
    if archive.SNAPSHOT not in manifest["files"] or not salvage.has_kubernetes_keys(saved_store):
        fix = "Give a newer one, or take kubernetes_control_plane out of the inventory for this restore."
        raise Refusal(f"Kubernetes's control plane has no data, and this backup has none for it. {fix}")


def _needs_no_mending(places: Places, saved: Salvage, manifest: dict[str, Any]) -> bool:
    live = salvage.examine(places.store, places.slurm_conf)
    damaged = live.damaged if manifest["format"] == archive.FORMAT else without_slurm.damaged_parts(live)
    authorities = [salvage.content(found.directory / "kubernetes/pki/ca.crt") for found in (live, saved)]
    return not damaged and authorities[0] == authorities[1]


def _stage_without_slurm(places: Places, saved: Salvage, new: Path, wishes: Wishes, check_mode: bool) -> list[str]:
    with Store(places.store).locked(read_only=check_mode or not (places.store / "lock").is_file()):
        live = salvage.examine(places.store)
        record = _own_record(places, live)
        if record and saved.cluster and record["id"] != saved.cluster["id"]:
            raise Refusal("The backup is of another cluster than this controller's. Give a backup of this cluster.")
        if live.configuration:
            raise Refusal("This cluster has Slurm, and the backup is from before that. Give a newer one.")
        if live.cluster and not wishes.overwrite:
            raise Refusal(
                "This controller has a cluster already. To mend it from the backup, set restore_overwrite=true."
            )
        without_slurm.write_store(new, saved, live)
        if check_mode:
            return []
        lines = _swap(places, new)
        _align_controller(places)
    return lines


def _keys_in_use(answers: Sequence[str], cluster: Cluster) -> list[bytes]:
    pairs = (words for words in map(str.split, answers) if len(words) == 2)
    keys = (base64.b64decode(encoded) for cluster_id, encoded in pairs if cluster_id == cluster["id"])
    return list(filter(salvage.whole_key, keys))


def _back_up_before_going_back(places: Places, saved: Salvage, in_use: list[bytes], wishes: Wishes) -> list[str]:
    situation = _observe(places, salvage.examine(places.store, places.slurm_conf), saved, in_use)
    if not decision.goes_back(situation, wishes):
        return []
    try:
        return [f"The way forward again is the backup {controller.take(places, places.backups)}."]
    except space.DiskFull:
        raise
    except Refusal:  # The controller is damaged. Its parts are still set aside one by one.
        return []


def _own_record(places: Places, live: Salvage) -> Cluster | None:
    return live.cluster or salvage.cluster_record(places.spare_cluster_record)


def _observe(places: Places, live: Salvage, saved: Salvage, in_use: list[bytes]) -> Situation:
    assert saved.cluster
    same: bool | None = None
    record = _own_record(places, live)
    noted_id = salvage.content(places.cluster_id).decode(errors="replace").strip()
    if record or len(noted_id) == len(saved.cluster["id"]):
        same = (record["id"] if record else noted_id) == saved.cluster["id"]
    elif {live.munge_key, salvage.content(places.munge_key)} & set(filter(None, (saved.munge_key, *in_use))):
        same = True
    runs, staged = slurm_data.controller_runs(), Store(places.store).restoring
    configuration = live.configuration or saved.configuration
    state = places.at(configuration.value("StateSaveLocation")) if configuration else None
    # A fresh host may already mount the shared state. `finish` decides whether to keep that queue.
    is_fresh = not (runs or places.store.exists() or live.configuration)
    key_agrees = salvage.content(places.munge_key) in (live.munge_key, live.next_key)
    has_own_copy = bool(live.configuration and live.configuration.directory != places.slurm_conf)
    return Situation(
        has_cluster=runs or (places.store / salvage.CLUSTER).exists(),
        unfinished=staged.exists(),
        was_going_back=(staged / REPLACE_QUEUE).exists() and not runs,
        same_cluster=same,
        store_is_sound=not live.damaged and key_agrees and has_own_copy,
        has_queue=runs or bool(state and not is_fresh and slurm_data.has_queue(state)),
        jobs=slurm_data.job_count(live.configuration) if runs else None,
    )


def _keeps_history(places: Places, wishes: Wishes, goes_back: bool) -> bool:
    if wishes.history != AUTO:
        return wishes.history == KEEP
    staged = Store(places.store).restoring
    was_loading = (staged / "accounting.sql").exists() and not (staged / KEEP_HISTORY).exists()
    return not (goes_back or was_loading)


def _stage_slurm_data(unpacked: Path, staged: Path, replaces_queue: bool, keeps_history: bool) -> None:
    staged.mkdir()
    for part in ("state", "accounting.sql", archive.MANIFEST):
        (unpacked / part).rename(staged / part)
    if replaces_queue:
        (staged / REPLACE_QUEUE).touch()
    if keeps_history:
        (staged / KEEP_HISTORY).touch()


def _report(situation: Situation, live: Salvage, goes_back: bool, new_key: bool, lost: dict[str, str]) -> list[str]:
    lines = []
    if situation.has_queue and not goes_back:
        lines += [
            f"Mended: {some_of(live.damaged)}." if live.damaged else "No record or secret was missing.",
            "This controller has not gone back to the backup. To do that, and lose all jobs since then, "
            "add restore_queue=backup.",
        ]
    if new_key:
        lines.append("The cluster keeps the munge key that it uses now, not the backup's.")
    if lost:
        lines.append(f"The backup has no current record of {some_of(list(lost))}, which must be discovered again.")
    return lines


def _put_reports_back(saved: Path, reports: Path, replace: bool) -> None:
    for name, path in archive.files_in(saved).items():
        if replace or not salvage.content(reports / name):
            write_atomically(reports / name, path.read_bytes(), 0o644)


def _swap(places: Places, new: Path) -> list[str]:
    """Moves the old store aside and puts the new one in its place."""
    lines = []
    if places.store.exists():
        if (places.store / "lock").is_file():
            os.link(places.store / "lock", new / "lock")  # Runs that wait for it must still exclude each other.
        aside = places.store.rename(new_aside_directory(places) / "store")
        lines.append(f"The earlier records and secrets are in {aside}.")
    new.chmod(0o700)
    new.rename(places.store)
    return lines


def _align_controller(places: Places) -> None:
    """Gives the controller the new store's cluster id and munge key. Preflight would refuse it if they differed."""
    new = salvage.examine(places.store)
    assert new.cluster and new.munge_key
    wanted = {places.cluster_id: f"{new.cluster['id']}\n".encode()}
    if salvage.content(places.munge_key) != new.next_key:
        wanted[places.munge_key] = new.munge_key
    for path, data in wanted.items():
        if path.is_file() and path.read_bytes() != data:
            shutil.copy(path, new_aside_directory(places))
            path.write_bytes(data)  # In place, which keeps its owner.
