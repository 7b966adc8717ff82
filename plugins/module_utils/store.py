"""The store on the first controller, which holds the cluster's node records, ids and secrets."""

from __future__ import annotations

import fcntl
import json
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from .disk import write_atomically
from .errors import Refusal
from .record_files import CLUSTER_FIELDS, NODE_FIELDS, Damaged, read_checked
from .records import Cluster, Node

STORE = Path("/var/lib/railyard")
# A second copy of cluster.json, outside the store. Nothing else could give that file back without a backup.
SPARE_CLUSTER = Path("/etc/railyard/cluster.json")
LIVE_MUNGE_KEY = Path("/etc/munge/munge.key")
MUNGE_KEY_BYTES = range(32, 1025)
LOCK_WAIT_SECONDS = 600
RESTORE = "run the playbook restore with -e restore_archive=BACKUP -e restore_overwrite=true"


class Store:
    def __init__(self, directory: Path = STORE) -> None:
        self.directory = directory
        self.cluster_file = directory / "cluster.json"
        self.munge_key_file = directory / "secrets/munge.key"
        # Exists while the playbook rotate_key is unfinished.
        self.new_munge_key_file = directory / "secrets/munge.key.new"
        # The SHA-256 of each key that rotate_key has replaced, one to a line.
        self.retired_keys_file = directory / "secrets/retired-keys"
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
        if not self.cluster_file.exists():
            return None
        return cast(Cluster, read_checked(self.cluster_file, CLUSTER_FIELDS, self.cluster_remedy()))

    def cluster_remedy(self) -> str:
        try:
            read_checked(SPARE_CLUSTER, CLUSTER_FIELDS, "")
        except (Refusal, OSError):
            return f"To get it back, {RESTORE}."
        return f"On the controller, run `install -D -m 600 {SPARE_CLUSTER} {self.cluster_file}`, or {RESTORE}."

    def save_cluster(self, cluster: Cluster) -> None:
        write_atomically(self.cluster_file, _as_json(cluster))

    def nodes(self) -> dict[str, Node]:
        sound, damaged = self.sound_and_damaged_nodes()
        if damaged:
            raise Damaged(next(iter(damaged.values())))
        return sound

    def sound_and_damaged_nodes(self) -> tuple[dict[str, Node], dict[str, str]]:
        """The sound records, and what is wrong with each of the others."""
        sound, damaged = {}, {}
        for path in sorted(self.directory.glob("nodes/*.json")):
            remedy = f"Run site.yml with {path.stem} included, which writes it again."
            try:
                node = cast(Node, read_checked(path, NODE_FIELDS, remedy))
                if node["name"] != path.stem:
                    raise Damaged(f"{path} is damaged (it describes {node['name']}). {remedy}")
                sound[path.stem] = node
            except Damaged as error:
                damaged[path.stem] = str(error)
            except FileNotFoundError:
                continue  # Another run has just removed that node.
        return sound, damaged

    def names_of(self, hosts: list[str]) -> list[str]:
        """Turns inventory names into names in Slurm. A host without a record gets its name up to the first dot."""
        nodes = self.sound_and_damaged_nodes()[0] if hosts else {}
        known = {node["inventory_name"]: name for name, node in nodes.items()}
        return [known.get(host) or host.partition(".")[0].lower() for host in hosts]

    def save_node(self, node: Node) -> None:
        write_atomically(self.directory / f"nodes/{node['name']}.json", _as_json(node))

    def forget_node(self, name: str) -> None:
        (self.directory / f"nodes/{name}.json").unlink(missing_ok=True)

    def build(self, name: str) -> bytes | None:
        """A stored build of a library. One that is cut short counts as missing, so that it is built again."""
        path = self.directory / "builds" / name
        data = path.read_bytes() if path.exists() else b""
        return data if _is_whole_library(data) else None

    def save_build(self, name: str, data: bytes) -> None:
        write_atomically(self.directory / "builds" / name, data)

    def munge_key(self) -> bytes | None:
        if not self.munge_key_file.exists():
            return None
        if len(key := self.munge_key_file.read_bytes()) not in MUNGE_KEY_BYTES:
            raise Damaged(f"{self.munge_key_file} is damaged (it has {len(key)} bytes). {self.munge_key_remedy()}")
        return key

    def munge_key_remedy(self) -> str:
        if not LIVE_MUNGE_KEY.exists() or LIVE_MUNGE_KEY.stat().st_size not in MUNGE_KEY_BYTES:
            return f"Copy {LIVE_MUNGE_KEY} from a node to {self.munge_key_file} on the controller, or {RESTORE}."
        return f"On the controller, run `install -D -m 600 {LIVE_MUNGE_KEY} {self.munge_key_file}`, or {RESTORE}."

    def save_munge_key(self, key: bytes) -> None:
        write_atomically(self.munge_key_file, key)

    def exposed(self) -> dict[Path, int]:
        """The paths that other users could read or change, each with the mode that it should have."""
        paths = [self.directory, self.cluster_file, self.directory / "secrets", *self.directory.glob("secrets/*")]
        return {
            path: 0o700 if path.is_dir() else 0o600
            for path in paths
            if path.exists() and (path.stat().st_mode & 0o077 or path.stat().st_uid != os.geteuid())
        }


def read_record(path: Path, shape: type) -> dict[str, Any]:
    """Reads a record that a node keeps of its own driver or upgrade. It must have every key of `shape`."""
    remedy = "No backup holds it. Copy it from a node like this one, or delete it, and run this again."
    return read_checked(path, dict.fromkeys(shape.__annotations__, object), remedy)


def _as_json(value: object) -> bytes:
    return (json.dumps(value, indent=1, sort_keys=True) + "\n").encode()


def _is_whole_library(data: bytes) -> bool:
    """A 64-bit ELF file ends with its table of sections."""
    if len(data) < 64 or not data.startswith(b"\x7fELF"):
        return False
    table_start, entry_size, entries = struct.unpack_from("<Q10xHH", data, 40)
    return bool(len(data) >= table_start + entry_size * entries)
