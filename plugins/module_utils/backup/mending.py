"""Builds a repaired store from the undamaged files on the controller (`live`) and in a backup (`saved`)."""

from __future__ import annotations

import json
from pathlib import Path

from ..disk import write_atomically
from ..errors import Refusal
from ..records import Cluster
from ..store import Store
from . import controller, salvage, without_slurm
from .salvage import Salvage

# _copy_other_files skips these: they are temporary, or write_records and write_secrets handle them.
NOT_COPIED = (
    *("lock", "restoring", "nodes", "secrets", salvage.KUBERNETES),
    *(salvage.CLUSTER, salvage.CONFIGURATION, salvage.CONFIGURATION_CHECKSUMS),
)


def write_records(target: Path, cluster: Cluster, saved: Salvage, live: Salvage | None) -> dict[str, str]:
    """Writes everything but the secrets to the new store, preferring the controller's files to the backup's.

    Returns the names and addresses of the hosts for which neither has a current record.
    """
    configuration = (live.configuration if live else None) or saved.configuration
    if configuration is None:
        raise Refusal("Slurm's configuration is damaged in this backup. Nothing was changed: give another.")
    store = Store(target)
    store.save_cluster(cluster)
    controller.copy_configuration(configuration, target)
    # Skip the backup's record of a node that has since been removed or changed, or the repair would undo that change.
    nodes = {name: node for name, node in saved.nodes.items() if configuration.describes(node)}
    nodes |= live.nodes if live else {}
    for node in nodes.values():
        store.save_node(node)
    without_slurm.copy_kubernetes_keys(target, saved, live)
    if live:
        _copy_other_files(live.directory, target)
    _copy_other_files(saved.directory, target)
    return {name: address for name, address in configuration.addresses.items() if name not in nodes}


def write_secrets(target: Path, key: bytes, saved: Salvage, live: Salvage | None) -> None:
    """Writes the munge key, the next key of an unfinished rotation, and the list of retired keys."""
    write_atomically(target / salvage.MUNGE_KEY, key)
    newest = live or saved
    if newest.next_key and (live or saved.munge_key == key):
        write_atomically(target / salvage.NEXT_KEY, newest.next_key)
    retired = [*saved.retired_keys, *(live.retired_keys if live else [])]
    if saved.munge_key and saved.munge_key != key:
        retired.append(salvage.fingerprint(saved.munge_key))
    if lines := [f"{each}\n" for each in dict.fromkeys(retired) if each != salvage.fingerprint(key)]:
        write_atomically(target / salvage.RETIRED_KEYS, "".join(lines).encode())


def _copy_other_files(source: Path, target: Path) -> None:
    """Copies the files that have no rule of their own. One that `target` has is replaced only if it was truncated."""
    for path in sorted(source.rglob("*")):
        name = path.relative_to(source)
        if name.parts[0] in NOT_COPIED or any(part.startswith(".") for part in name.parts):
            continue
        data = salvage.content(path)
        if _looks_whole(name, data) and data.startswith(salvage.content(target / name)):
            write_atomically(target / name, data)


def _looks_whole(name: Path, data: bytes) -> bool:
    if name == Path("builds"):  # A file where a directory belongs.
        return False
    if name.suffix == ".json":
        try:
            json.loads(data)
        except ValueError:
            return False
    return bool(data)
