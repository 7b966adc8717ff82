"""What the cluster remembers, on its first controller: node records, ids and secrets."""

from __future__ import annotations

import fcntl
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from .errors import Refusal
from .records import RECORD_FORMAT, Cluster, Node

STORE = Path("/var/lib/railyard")
LOCK_WAIT_SECONDS = 600


class Store:
    def __init__(self, directory: Path = STORE) -> None:
        self.directory = directory
        self._cluster = directory / "cluster.json"
        self._munge_key = directory / "secrets/munge.key"
        # What a restore has unpacked, until Slurm is there to take it.
        self.restoring = directory / "restoring"

    @contextmanager
    def locked(self, read_only: bool = False) -> Iterator[None]:
        """Runs that overlap take turns. Readers need no lock, because every write is a rename."""
        if read_only:
            yield
            return
        self.directory.mkdir(mode=0o700, exist_ok=True)
        with (self.directory / "lock").open("w") as lock:
            deadline = time.monotonic() + LOCK_WAIT_SECONDS
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise Refusal(f"Another run holds {lock.name}. Wait for it, or end it.") from None
                    time.sleep(0.1)
            yield

    def cluster(self) -> Cluster | None:
        return cast(Cluster, read_record(self._cluster, Cluster)) if self._cluster.exists() else None

    def save_cluster(self, cluster: Cluster) -> None:
        write_atomically(self._cluster, _as_json(cluster))

    def nodes(self) -> dict[str, Node]:
        nodes = (cast(Node, read_record(path, Node)) for path in sorted(self.directory.glob("nodes/*.json")))
        return {node["name"]: node for node in nodes}

    def names_of(self, hosts: list[str]) -> list[str]:
        """Their names in Slurm. A host without a record goes by the first part of its own."""
        known = {node["inventory_name"]: name for name, node in self.nodes().items()} if hosts else {}
        return [known.get(host) or host.partition(".")[0].lower() for host in hosts]

    def save_node(self, node: Node) -> None:
        write_atomically(self.directory / f"nodes/{node['name']}.json", _as_json(node))

    def forget_node(self, name: str) -> None:
        (self.directory / f"nodes/{name}.json").unlink()

    def build(self, name: str) -> bytes | None:
        path = self.directory / "builds" / name
        return path.read_bytes() if path.exists() else None

    def save_build(self, name: str, data: bytes) -> None:
        write_atomically(self.directory / "builds" / name, data)

    def munge_key(self) -> bytes | None:
        return self._munge_key.read_bytes() if self._munge_key.exists() else None

    def save_munge_key(self, key: bytes) -> None:
        write_atomically(self._munge_key, key)


def _as_json(value: object) -> bytes:
    return (json.dumps(value, indent=1, sort_keys=True) + "\n").encode()


def read_record(path: Path, shape: type) -> dict[str, Any]:
    try:
        record = dict(json.loads(path.read_bytes()))
        if record["format"] > RECORD_FORMAT:
            raise Refusal(f"{path} has format {record['format']}, from a newer Railyard. Upgrade the collection.")
        if missing := set(shape.__annotations__) - set(record):
            raise KeyError(min(missing))
    except (ValueError, TypeError, KeyError) as error:
        raise Refusal(f"{path} is damaged ({error!r}). Restore it from a backup.") from error
    return record


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """A directory that it creates is as open as the file."""
    path.parent.mkdir(mode=mode | (mode & 0o444) >> 2, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(data)
        os.fchmod(file.fileno(), mode)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
