"""Kubernetes's part of a backup: a snapshot of etcd. Its keys are in the store."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ..errors import Refusal
from ..kubernetes import etcd, places, settings, survey
from ..kubernetes.authority import Authority
from . import archive, space


def is_alone() -> bool:
    """Whether this controller's cluster has Kubernetes and no Slurm."""
    return (access := settings.access()) is not None and not access["with_slurm"]


def check(store: Path) -> None:
    if settings.access() and Authority(store).record() is None:
        raise Refusal(f"No backup was taken, because {store} has lost Kubernetes's keys. Run the playbook restore.")


def save_snapshot(store: Path, draft: Path) -> None:
    """A backup without it would in time replace all those that have one, so a silent etcd fails the whole backup."""
    if access := settings.access():
        members = [Authority(store).etcd(address) for address in access["servers"]]
        etcd.save_snapshot(etcd.first_with_quorum(members), draft / archive.SNAPSHOT)


def stage_snapshot(source: Path) -> None:
    """On a control-plane host."""
    if survey.has_etcd_data():
        raise Refusal("etcd has data on this host, which a restore never replaces. Nothing was changed.")
    places.STATE.mkdir(exist_ok=True)
    with space.writing_to(places.STATE), tempfile.TemporaryDirectory(dir=places.STATE) as draft:
        archive.unpack(source, Path(draft))
        Path(draft, archive.SNAPSHOT).replace(places.SNAPSHOT)
    # The credentials of the lost control plane would make this host look as if it had joined.
    places.JOINING.touch()
