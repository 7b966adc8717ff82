"""The controller's part in replacing the munge key. Each step can be repeated."""

from __future__ import annotations

import hashlib
import re
import secrets
import signal
import time
from collections.abc import Collection, Mapping

from .. import programs
from ..disk import require_room, write_atomically
from ..errors import Refusal, some_of
from ..host.systemd import Unit
from ..records import Node
from ..scheduler import choice
from ..slurm import commands, install
from ..store import LIVE_MUNGE_KEY, Store
from . import follower

KEY_BYTES = 128
# Lets the requests that slurmctld answered last reach their nodes.
QUIET_SECONDS = 2
LAUNCH_SECONDS = 120
CONTACT_KEYS = "ClusterName|SlurmctldPort|AccountingStorageType|AccountingStorageHost|AccountingStoragePort|SlurmUser"


def has_switched(store: Store) -> bool:
    return store.new_munge_key_file.exists() and store.new_munge_key_file.read_bytes() == store.munge_key()


def choose_key(store: Store, declared: bytes | None) -> bytes:
    """The key to rotate to. Until the switch, each attempt chooses anew, so a damaged draft is never put in force."""
    current = store.munge_key()
    if current is None:
        raise Refusal(f"{store.munge_key_file} is missing. {store.munge_key_remedy()}")
    if has_switched(store):
        return current
    fix = "Put a new one there (`head -c 128 /dev/urandom | base64 -w0`), or remove the variable."
    if declared == current:
        raise Refusal(f"munge_key holds the key that is in use. {fix}")
    if declared and _digest(declared) in _retired(store):
        raise Refusal(f"munge_key holds a key that this cluster has retired. {fix}")
    return declared or secrets.token_bytes(KEY_BYTES)


def contact_conf(slurm_conf: str) -> str:
    """A minimal slurm.conf with which a host can reach the first controller and slurmdbd."""
    first_controller = re.findall(r"^SlurmctldHost=.*\n", slurm_conf, re.MULTILINE | re.IGNORECASE)[:1]
    others = re.findall(rf"^(?:{CONTACT_KEYS})=.*\n", slurm_conf, re.MULTILINE | re.IGNORECASE)
    return "".join(first_controller + others)


def pause_seconds(hosts: int) -> float:
    """The pause between a host's questions, so that all hosts together ask at most 500 times a second."""
    return max(0.3, hosts / 500)


def obstacles(nodes: Mapping[str, Node], ready: Collection[str], in_use: Collection[str]) -> list[str]:
    """Why the key cannot change now. The hosts in `ready` have the new key. Those in `in_use` run a job or an srun."""
    left = [name for name in sorted(nodes) if name not in ready]
    found = []
    # A standby with the old key would take the first controller for dead.
    if controllers := [name for name in left if "slurm_controller" in nodes[name]["groups"]]:
        found.append(f"the controller {some_of(controllers)} did not get the new key")
    if busy := sorted(set(in_use) - set(ready)):
        found.append(f"{some_of(busy)} did not get the new key, and has jobs")
    compute = [name for name, node in nodes.items() if node["definition"]]
    if (stranded := len(set(left).intersection(compute))) >= 2 and stranded * 2 > len(compute):
        found.append(f"{stranded} of {len(compute)} nodes did not get the new key")
    return found


def switch(store: Store, ready: Collection[str]) -> None:
    """Drains the nodes and changes the controller's key. slurmctld stops for a few seconds, which clients wait out."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    key, nodes = store.new_munge_key_file.read_bytes(), store.nodes()
    if not has_switched(store):
        for path in (store.munge_key_file, LIVE_MUNGE_KEY):
            require_room(path.parent, 2**16)
        _drain_and_check(nodes, ready)
        Unit("slurmctld").control("stop")
        time.sleep(QUIET_SECONDS)
        retired = [*_retired(store), _digest(store.munge_key() or b"")]
        write_atomically(store.retired_keys_file, "".join(f"{digest}\n" for digest in retired).encode())
        store.save_munge_key(key)
    if not LIVE_MUNGE_KEY.exists() or LIVE_MUNGE_KEY.read_bytes() != key or not Unit("slurmctld").active:
        follower.put_in_force(key)
        time.sleep(QUIET_SECONDS + 2 * pause_seconds(len(nodes)))
        install.start_on({})


def finish(store: Store, done: Collection[str]) -> list[str]:
    """Returns the nodes in `done` to service. The result is the hosts that still have the old key."""
    scheduler = choice.for_slurm()
    states = scheduler.nodes()
    waiting = [name for name in done if name in states and states[name].reason == follower.DRAIN_REASON]
    scheduler.cancel_fence(waiting)
    programs.wait_for(lambda: all(state.answers for name, state in scheduler.nodes().items() if name in done), 30)
    store.new_munge_key_file.unlink(missing_ok=True)
    left = (node for name, node in sorted(store.nodes().items()) if name not in done)
    return [node["inventory_name"] for node in left if _has_key(node)]


def _drain_and_check(nodes: Mapping[str, Node], ready: Collection[str]) -> None:
    if not Unit("slurmctld").active:
        raise Refusal("slurmctld is not running. Run `systemctl start slurmctld` on the controller, and this again.")
    scheduler = choice.for_slurm()
    states = scheduler.nodes()
    drained = [name for name, state in states.items() if not (state.fenced or state.down or state.placeholder)]
    scheduler.fence(drained, follower.DRAIN_REASON)
    try:
        if found := obstacles(nodes, ready, scheduler.busy_nodes() | _hosts_with_srun().intersection(nodes)):
            raise Refusal(f"{'; '.join(found)}. Bring those hosts back or let their jobs end, and run this again.")
        if not programs.wait_for(lambda: not _jobs_are_starting(), LAUNCH_SECONDS):
            raise Refusal("Some jobs are still starting. Run this again when their prologs have ended.")
    except Refusal:
        scheduler.cancel_fence(drained)
        raise


def _hosts_with_srun() -> set[str]:
    rows = commands.ask(["squeue", "--all", "--noheader", "--Format=BatchFlag:2,AllocNodes:256"]).splitlines()
    return {row.split()[-1] for row in rows if row.startswith("0")}


def _jobs_are_starting() -> bool:
    rows = commands.queue("%T %r")
    return any(row.startswith("CONFIGURING") or row == "RUNNING Prolog" for row in rows)


def _has_key(node: Node) -> bool:
    return bool(node["definition"]) or not {"slurm_controller", "slurm_login"}.isdisjoint(node["groups"])


def _retired(store: Store) -> list[str]:
    return store.retired_keys_file.read_text(errors="replace").split() if store.retired_keys_file.exists() else []


def _digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()
