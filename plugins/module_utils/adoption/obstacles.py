"""What keeps a cluster from being taken over safely, each with the route that works."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..backup.slurm_data import DATABASE
from ..errors import Refusal, some_of
from ..host import packages
from ..slurm import install, syntax, versions
from ..slurm.syntax import NAME, NODE_NAME
from ..store import LIVE_MUNGE_KEY
from . import conf_files
from .foreign import Foreign

DAEMONS = ("slurmctld", "slurmdbd", "slurmd", "sackd")
SHARED_FILE_SYSTEMS = (
    "nfs",
    "nfs4",
    "lustre",
    "wekafs",
    "gpfs",
    "ceph",
    "beegfs",
    "cifs",
    "fuse.glusterfs",
    "virtiofs",
)
PACKAGES_ROUTE = (
    "Install Debian packages of the same release in place of that build, restart the daemons from them, which jobs "
    "survive, and adopt then."
)
NEW_CLUSTER_ROUTE = "Build a new cluster beside it with site.yml, and move each node over once it is idle."


def of_this_host() -> list[str]:
    """For every host that has Slurm."""
    found = []
    if strays := sorted(
        {path for name in DAEMONS for path in _programs(name) if not path.startswith(("/usr/sbin/", "/sbin/"))}
    ):
        found.append(f"Slurm is {some_of(strays)}, which no package installed. {PACKAGES_ROUTE}")
    elif any(map(_programs, DAEMONS)) and not packages.installed(["slurm-smd", "slurm-wlm-basic-plugins"]):
        found.append(f"Slurm was not installed from packages. {PACKAGES_ROUTE}")
    conf = (install.DIRECTORY / "slurm.conf").resolve()
    if conf.exists() and _is_on_shared_storage(conf):
        found.append(f"{conf} is on shared storage. Give each host a copy of its own in {install.DIRECTORY}.")
    return found + list(_gres(list(conf_files.read_lines(install.DIRECTORY / "gres.conf"))))


def munge_key_digest() -> str | None:
    return hashlib.sha256(LIVE_MUNGE_KEY.read_bytes()).hexdigest() if LIVE_MUNGE_KEY.exists() else None


def of_database(foreign: Foreign) -> list[str]:
    """Run on the controller, as root."""
    if "slurmdbd" not in foreign.conf.value("AccountingStorageType"):
        return []
    route = f"Move slurmdbd to the controller, with its data in a MariaDB database there that is called {DATABASE}."
    is_here = syntax.get(foreign.dbd, "StorageHost") in ("", "localhost", "127.0.0.1", foreign.controller)
    if not (foreign.dbd and is_here and syntax.get(foreign.dbd, "StorageLoc") in ("", DATABASE)):
        return [f"The accounting is not where Railyard backs it up. {route}"]
    if "MariaDB" not in programs.run(["mariadb", "--execute", "SELECT VERSION()", DATABASE]).stdout:
        return [f"root cannot open {DATABASE} with `mariadb`. Use MariaDB, and let root log in through its socket."]
    return []


def of_cluster(foreign: Foreign) -> Iterator[str]:
    conf = foreign.conf
    if cause := versions.unsupported(foreign.release):
        yield f"{cause}. Bring it to a release in that range first."
    if conf.value("AuthType") not in ("", "auth/munge") or conf.value("CredType") not in ("", "cred/munge"):
        yield "It does not authenticate with munge. Change AuthType and CredType while no job is queued."
    if conf.value("SlurmUser") != "slurm":
        yield "SlurmUser is not slurm. While no job runs, give Slurm's state and logs to that user and set the key."
    if len(syntax.items(conf.general, "SlurmctldHost")) > 1 or conf.value("BackupController"):
        yield "It has a standby controller. Stop that one and take it out of slurm.conf until after the adoption."
    if not conf.value("StateSaveLocation"):
        yield "It has no StateSaveLocation. Stop slurmctld, move its state to a directory of its own, and name that."
    if not NAME.fullmatch(foreign.name):
        yield f"Railyard cannot manage a cluster that is called {foreign.name!r}. {NEW_CLUSTER_ROUTE}"
    if not any(map(NAME.fullmatch, conf.partitions)):
        yield "No partition has a name of lower-case letters, digits, hyphens and underscores. Add one that has."
    if not any("gpu" in syntax.get(keys, "Gres") for keys in conf.nodes.values()):
        yield "No node has a Gres of GPUs, and Railyard needs one. Add those to slurm.conf and gres.conf."
    yield from _nodes(foreign)


def _nodes(foreign: Foreign) -> Iterator[str]:
    declared = foreign.conf.nodes
    fleeting = {name for name, keys in declared.items() if syntax.get(keys, "State").upper() in ("CLOUD", "FUTURE")}
    if names := sorted(fleeting | (foreign.nodes.keys() ^ declared.keys())):
        yield f"{some_of(names)} are cloud, future or dynamic nodes, or not in force. Take them out first."
    hosts = {foreign.controller: foreign.controller} | {
        name: facts["NodeHostName"] for name, facts in foreign.nodes.items()
    }
    if names := [
        name for name, host in hosts.items() if not NODE_NAME.fullmatch(name) or host.partition(".")[0] != name
    ]:
        yield f"{some_of(names)} must be named like their hosts, in lower case. {NEW_CLUSTER_ROUTE}"
    split = re.compile(r"(^|,)(mps|shard):|\dg\.\d+gb")
    if names := [name for name, keys in declared.items() if split.search(syntax.get(keys, "Gres"))]:
        yield f"{some_of(names)} offer parts of GPUs, which Railyard does not yet. Offer whole GPUs there first."


def _gres(lines: list[str]) -> Iterator[str]:
    if names := sorted({syntax.get(conf_files.pairs(line), "Name") for line in lines} - {"", "gpu"}):
        yield f"gres.conf describes {some_of(names)}, and Railyard writes only GPUs there. Take those out first."


def _is_on_shared_storage(path: Path) -> bool:
    kinds = programs.output_of(["findmnt", "--noheadings", "--output=FSTYPE", "--target", str(path)]).split()
    if not kinds:
        raise Refusal(f"findmnt names no file system for {path}. Check that /proc is mounted, and run this again.")
    return not set(kinds).isdisjoint(SHARED_FILE_SYSTEMS)


def _programs(daemon: str) -> list[str]:
    """The one on the search path, and the one that runs."""
    paths = [shutil.which(daemon, path=programs.SYSTEM_PATH) or ""]
    for pid in programs.run(["pidof", daemon]).stdout.split():
        with suppress(OSError):
            paths.append(os.readlink(Path("/proc", pid, "exe")))
    return [path for path in paths if path]
