"""Reads whatever is undamaged in a store, on the controller or in a backup. Damage never raises an error here."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from ..errors import Refusal
from ..host.hosts_file import ENTRY, SLURM_COPY
from ..kubernetes.authority import Authority
from ..record_files import CLUSTER_FIELDS, NODE_FIELDS, read_checked
from ..records import Cluster, Node
from ..slurm import syntax
from ..store import MUNGE_KEY_BYTES

CLUSTER = "cluster.json"
MUNGE_KEY = "secrets/munge.key"
# The playbook rotate_key keeps these two.
NEXT_KEY = "secrets/munge.key.new"
RETIRED_KEYS = "secrets/retired-keys"
CONFIGURATION = "slurm"
KUBERNETES = "kubernetes"
CONFIGURATION_CHECKSUMS = "slurm.sha256.json"


def content(path: Path) -> bytes:
    """Returns the file's bytes, or nothing if it is missing, unreadable or not a plain file."""
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""


def whole_key(key: bytes) -> bytes | None:
    """Returns the key if munge would accept its length, and otherwise None."""
    return key if len(key) in MUNGE_KEY_BYTES else None


def cluster_record(path: Path) -> Cluster | None:
    """Returns the cluster's record, or None if it is missing or damaged."""
    with suppress(Refusal, OSError):
        return cast(Cluster, read_checked(path, CLUSTER_FIELDS, ""))
    return None


def node_record(path: Path) -> Node | None:
    """Returns a node's record, or None if it is missing, damaged or another node's."""
    with suppress(Refusal, OSError):
        node = cast(Node, read_checked(path, NODE_FIELDS, ""))
        return node if node["name"] == path.stem else None
    return None


class Configuration:
    """A directory of Slurm's files, as Railyard writes them."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.checksums_file: Path | None = None
        names = ("slurm.conf", "gres.conf", "cgroup.conf", "plugstack.conf", SLURM_COPY)
        self._texts = {name: content(directory / name).decode(errors="replace") for name in names}
        entries = (line.split() for line in self._texts[SLURM_COPY].splitlines() if line.startswith(ENTRY))
        # Every host of the cluster, by its name in Slurm.
        self.addresses = {words[-1]: words[1] for words in entries if len(words) > 2}

    def value(self, key: str) -> str:
        """Returns the first value of this key in slurm.conf, or an empty string."""
        return next(iter(syntax.first_values(self._texts["slurm.conf"], key)), "")

    @property
    def is_whole(self) -> bool:
        """Whether no file is missing or truncated."""
        # The partitions come last, so a file that was cut has none.
        has_both_ends = self.value("StateSaveLocation").startswith("/") and bool(self.value("PartitionName"))
        return has_both_ends and bool(self.addresses) and all(text.endswith("\n") for text in self._texts.values())

    def describes(self, node: Node) -> bool:
        """Whether these files have exactly the lines that this node's record would produce."""
        definitions = [syntax.merge({"NodeAddr": node["address"]}, node["definition"])] if node["definition"] else []
        return (
            self.addresses.get(node["name"]) == node["address"]
            and self._has_lines("slurm.conf", node["name"], definitions)
            and self._has_lines("gres.conf", node["name"], node["gres"])
        )

    def _has_lines(self, file: str, name: str, entries: Sequence[Mapping[str, object]]) -> bool:
        found = re.findall(rf"^NodeName={re.escape(name)} .*", self._texts[file], re.MULTILINE)
        wanted = [syntax.line("NodeName", name, entry) for entry in entries]
        return [sorted(line.split()) for line in found] == [sorted(line.split()) for line in wanted]


class Salvage(NamedTuple):
    """The usable contents of a store. A part that is damaged or missing is None, or is left out."""

    directory: Path
    cluster: Cluster | None
    nodes: dict[str, Node]
    munge_key: bytes | None
    next_key: bytes | None
    retired_keys: list[str]
    configuration: Configuration | None
    # The files that are missing or cannot be trusted, from the store's directory.
    damaged: list[str]


def examine(store: Path, installed: Path | None = None) -> Salvage:
    """Reads a store. If its copy of Slurm's configuration is damaged, the one in `installed` is used instead."""
    cluster, key = cluster_record(store / CLUSTER), whole_key(content(store / MUNGE_KEY))
    next_key = whole_key(content(store / NEXT_KEY))
    records = {path.stem: node_record(path) for path in sorted(store.glob("nodes/*.json"))}
    nodes = {name: node for name, node in records.items() if node}
    configuration = _stored_configuration(store)
    if not configuration and installed and (other := Configuration(installed)).is_whole:
        configuration = other
    expected = {*records, *(configuration.addresses if configuration else [])}
    is_sound = {
        CLUSTER: bool(cluster),
        MUNGE_KEY: bool(key),
        NEXT_KEY: bool(next_key) or not (store / NEXT_KEY).exists(),
        **{f"nodes/{name}.json": name in nodes for name in sorted(expected)},
        CONFIGURATION: bool(configuration),
        KUBERNETES: has_kubernetes_keys(store) or not (store / KUBERNETES).exists(),
    }
    retired = re.findall(r"\b[0-9a-f]{64}\b", content(store / RETIRED_KEYS).decode(errors="replace"))
    damaged = [name for name, sound in is_sound.items() if not sound]
    return Salvage(store, cluster, nodes, key, next_key, retired, configuration, damaged)


def has_kubernetes_keys(store: Path) -> bool:
    with suppress(Refusal, OSError):
        return Authority(store).record() is not None
    return False


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stored_configuration(store: Path) -> Configuration | None:
    configuration = Configuration(store / CONFIGURATION)
    try:
        checksums = dict(json.loads(content(store / CONFIGURATION_CHECKSUMS))["files"])
    except (ValueError, TypeError, KeyError):
        checksums = {}  # Release 0.1.0 kept none.
    if checksums:
        configuration.checksums_file = store / CONFIGURATION_CHECKSUMS
    unchanged = all(fingerprint(content(configuration.directory / name)) == sha for name, sha in checksums.items())
    return configuration if unchanged and configuration.is_whole else None
