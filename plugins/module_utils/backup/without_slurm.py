"""The store of a cluster that has Kubernetes alone: whether it is sound, and mending it from a backup."""

from __future__ import annotations

from pathlib import Path

from ..disk import write_atomically
from ..errors import Refusal
from ..store import Store
from . import archive, salvage
from .salvage import Salvage


def damaged_parts(found: Salvage) -> list[str]:
    return [name for name in found.damaged if name != salvage.CONFIGURATION]


def write_store(target: Path, saved: Salvage, live: Salvage | None) -> None:
    """`live` is the controller's store, if that is of the backup's cluster. What is sound in it stays."""
    cluster, key = (live and live.cluster) or saved.cluster, (live and live.munge_key) or saved.munge_key
    if not (cluster and key):
        raise Refusal("The cluster's record or key is damaged in this backup. Nothing was changed: give another.")
    store = Store(target)
    store.save_cluster(cluster)
    store.save_munge_key(key)
    # A node that has been removed since the backup stays removed.
    has_nodes = live and (live.directory / "nodes").is_dir()
    nodes = {
        n: node for n, node in saved.nodes.items() if not (live and has_nodes) or f"nodes/{n}.json" in live.damaged
    }
    for node in (nodes | (live.nodes if live else {})).values():
        store.save_node(node)
    copy_kubernetes_keys(target, saved, live)


def copy_kubernetes_keys(target: Path, saved: Salvage, live: Salvage | None) -> None:
    """All from one store, because a certificate fits only its own key."""
    sources = [found.directory for found in (live, saved) if found and salvage.has_kubernetes_keys(found.directory)]
    for source in sources[:1]:
        for name, path in archive.files_in(source / salvage.KUBERNETES).items():
            write_atomically(target / salvage.KUBERNETES / name, path.read_bytes())
