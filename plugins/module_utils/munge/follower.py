"""`railyard-follow-key`: puts a waiting munge key in force as soon as the controller accepts it.

Each host decides by itself, so the cluster ends with one key even if the playbook is cut off.
"""

from __future__ import annotations

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..scheduler import choice, drains
from ..store import LIVE_MUNGE_KEY

WAITING_KEY = LIVE_MUNGE_KEY.with_name("munge.key.new")
CONTACT_CONF = Path("/etc/railyard/follow-key.conf")
# site.yml gives a node the cluster's key too, and may then lift this.
DRAIN_REASON = drains.site_reason("it needs the new munge key", ["slurm"])
PING = ["scontrol", "ping"]
ASK_DATABASE = ["sacctmgr", "--noheader", "list", "cluster"]
ANSWER_SECONDS = 2


def put_in_force(key: bytes) -> None:
    write_atomically(LIVE_MUNGE_KEY, key, 0o400)
    shutil.chown(LIVE_MUNGE_KEY, "munge", "munge")
    programs.output_of(["systemctl", "restart", "munge"])


@contextmanager
def conf_using(key_file: Path) -> Iterator[Path]:
    """Runs a second munged on that key, and yields a slurm.conf that uses it."""
    with tempfile.TemporaryDirectory(prefix="railyard-key-", dir="/run") as name:
        socket, conf = Path(name, "socket"), Path(name, "slurm.conf")
        conf.write_text(f"{CONTACT_CONF.read_text()}AuthInfo=socket={socket}\nAccountingStoragePass={socket}\n")
        paths = [f"--key-file={key_file}", f"--socket={socket}", f"--pid-file={name}/pid", f"--seed-file={name}/seed"]
        command = ["/usr/sbin/munged", "--foreground", "--force", *paths]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            try:
                if not programs.wait_for(socket.exists, 30, pause=0.1):
                    raise Refusal(f"munged does not start on {key_file}.")
                yield conf
            finally:
                daemon.terminate()


def answers(command: list[str], conf: Path, seconds: float = ANSWER_SECONDS) -> bool:
    return programs.run(command, seconds, {"SLURM_CONF": str(conf)}).status == 0


def follow(pause: float) -> None:
    key = WAITING_KEY.read_bytes()
    with conf_using(WAITING_KEY) as with_new_key:
        # Silence alone proves nothing: the key changes only when a daemon of the controller has accepted it.
        while answers(PING, CONTACT_CONF) or not (answers(ASK_DATABASE, with_new_key) or answers(PING, with_new_key)):
            time.sleep(pause)
    if LIVE_MUNGE_KEY.read_bytes() != key:
        put_in_force(key)
    programs.wait_for(return_to_service, 600, pause)
    WAITING_KEY.unlink(missing_ok=True)


def return_to_service() -> bool:
    """Lifts the drain that the rotation placed on this node. Returns False when the scheduler does not answer."""
    name, scheduler = platform.node().partition(".")[0], choice.for_slurm()
    try:
        if (state := scheduler.node(name)) and state.reason == DRAIN_REASON:
            scheduler.cancel_fence([name])
    except Refusal:
        return False
    return True


def check() -> None:
    """Proves that a second munged can reach the controller from this host, by trying it with the key in use."""
    with conf_using(LIVE_MUNGE_KEY) as conf:
        if answers(PING, CONTACT_CONF, 10) and not answers(PING, conf, 10):
            raise Refusal("A second munged cannot be used to ask the controller, so this host could not follow it.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pause", type=float, default=1, help="seconds between questions to the controller")
    parser.add_argument("--check", action="store_true", help="only see that this host could follow")
    arguments = parser.parse_args()
    try:
        if arguments.check:
            check()
        else:
            follow(arguments.pause)
    except (Refusal, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0
