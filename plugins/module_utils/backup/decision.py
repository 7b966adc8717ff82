"""Decides whether a restore rolls the controller back or only repairs it, and which munge key it gets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import Refusal
from .salvage import Salvage, fingerprint

AUTO, KEEP, BACKUP = "auto", "keep", "backup"
CHOICES = (AUTO, KEEP, BACKUP)


class Wishes(NamedTuple):
    """The operator's restore_overwrite, restore_queue and restore_history."""

    overwrite: bool = False
    queue: str = AUTO
    history: str = AUTO
    # Not a wish but its occasion: no control-plane host has etcd's data.
    kubernetes_is_lost: bool = False


class Situation(NamedTuple):
    """What was found on the controller before the restore."""

    has_cluster: bool
    # An earlier restore was interrupted. If so, whether it had set out to replace the queue.
    unfinished: bool
    was_going_back: bool
    # Whether the controller belongs to the backup's cluster. None when nothing on it says.
    same_cluster: bool | None
    store_is_sound: bool
    # slurmctld runs, or has left a state that it could start from.
    has_queue: bool
    # None when Slurm does not answer.
    jobs: int | None


def goes_back(situation: Situation, wishes: Wishes) -> bool:
    """Returns True to roll everything back to the backup, and False to replace only what is lost or damaged.

    Refuses when the operator has to choose.
    """
    if situation.has_cluster and not (wishes.overwrite or situation.unfinished):
        raise Refusal(
            "This controller has a cluster already. To mend it from the backup, or to go back to the backup if it "
            "is sound and has no jobs, set restore_overwrite=true."
        )
    if wishes.queue == BACKUP or situation.was_going_back:
        return True
    if situation.same_cluster is False and situation.has_queue:
        if situation.jobs == 0 and wishes.queue == AUTO:
            return True
        raise Refusal(
            f"The backup is of another cluster than this controller's, {_queue_described(situation.jobs)}. "
            "Give a backup of this cluster. To replace this one and lose its jobs, set restore_queue=backup."
        )
    if wishes.queue == KEEP:
        return False
    if situation.same_cluster is None and situation.has_queue:
        raise Refusal(
            f"Nothing on the controller says whether the backup is of its cluster, {_queue_described(situation.jobs)}. "
            "If it is, set restore_queue=keep. To replace this cluster and lose its jobs, set restore_queue=backup."
        )
    if situation.same_cluster is False:
        return True
    return situation.store_is_sound and situation.jobs == 0 and wishes.overwrite and not situation.unfinished


def munge_key(in_use: Sequence[bytes], live: Salvage | None, saved: Salvage) -> bytes:
    """Returns the munge key for the restored controller, preferring the one that most hosts use now.

    Any other key would cut the controller off from them, and Slurm would end their jobs. `in_use` has the keys found on
    hosts of the backup's cluster, `live` is the controller's store if it belongs to that cluster, and `saved` is the
    backup's.
    """
    stored = live.munge_key if live else None
    retired = live.retired_keys if live else []
    # In the middle of a rotation, hosts may have either key, and rotate_key takes it from there.
    if stored and live and live.next_key and stored in in_use:
        return stored
    if counts := Counter(key for key in in_use if fingerprint(key) not in retired):
        return max(counts, key=lambda key: (counts[key], key == stored))
    for key in (stored, saved.munge_key):
        if key and fingerprint(key) not in retired:
            return key
    raise Refusal(
        "The backup's munge key is damaged or retired, and no host that was asked has the cluster's key. "
        "Give a newer backup, or copy /etc/munge/munge.key and /etc/railyard/cluster-id from a node to the controller."
    )


def _queue_described(jobs: int | None) -> str:
    return "whose Slurm does not say whether it has jobs" if jobs is None else f"whose queue has {jobs} jobs"
