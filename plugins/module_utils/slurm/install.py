"""Puts a configuration in force on the controller, or leaves the working one as it is."""

from __future__ import annotations

import os
import re
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..host.systemd import Unit, reload_definitions
from . import commands, versions
from .syntax import first_values

DIRECTORY = Path("/etc/slurm")
# Only slurmd loads these, so slurmctld would accept a misspelt one and hand it to every node.
NODE_PLUGINS = {
    "TaskPlugin": "task",
    "ProctrackType": "proctrack",
    "JobAcctGatherType": "jobacct_gather",
    "JobContainerType": "job_container",
    "MpiDefault": "mpi",
}


def read_installed(names: list[str]) -> dict[str, str]:
    return {name: (DIRECTORY / name).read_text(errors="replace") for name in names if (DIRECTORY / name).exists()}


def loaded_conf() -> str:
    """The slurm.conf that Railyard last put in force. The one in /etc/slurm may have been edited since."""
    return next((path.read_text() for path in (commands.LAST_GOOD_CONF, DIRECTORY / "slurm.conf") if path.exists()), "")


def check_syntax(files: dict[str, str]) -> None:
    """Has the installed Slurm parse a copy."""
    release = versions.release_of(programs.output_of(["slurmctld", "-V"]))
    if release and (cause := versions.unsupported(release)):
        raise Refusal(f"{cause}. Point slurm_repository at a release in that range.")
    with tempfile.TemporaryDirectory(prefix="railyard-") as draft:
        for other in DIRECTORY.iterdir():
            if other.name not in files:
                Path(draft, other.name).symlink_to(other)
        for name, text in files.items():
            Path(draft, name).write_text(text)
        parsed = programs.run(["scontrol", "show", "hostnames", "a"], env={"SLURM_CONF": f"{draft}/slurm.conf"})
    if parsed.status:
        raise _rejection(parsed.complaint.replace(draft + "/", ""))
    if missing := missing_plugins(files["slurm.conf"], _installed_plugins(files["slurm.conf"])):
        raise _rejection(f"this Slurm has no plugin {', '.join(missing)}")


def missing_plugins(slurm_conf: str, installed: set[str]) -> list[str]:
    wanted = (
        f"{kind}/{name.rpartition('/')[2]}"
        for key, kind in NODE_PLUGINS.items()
        for value in first_values(slurm_conf, key)
        for name in value.strip('"').split(",")
    )
    return [name for name in wanted if not name.endswith(("/", "/none")) and name.replace("/", "_") not in installed]


def make_state_directory(path: str) -> None:
    """One that has files and is somebody else's is not taken over."""
    directory = Path(path)
    if directory.is_dir() and directory.owner() != "slurm" and any(directory.iterdir()):
        raise Refusal(f"{path} has files and does not belong to slurm. Give StateSaveLocation a directory of its own.")
    programs.output_of(["install", "--directory", "--owner=slurm", "--group=slurm", "--", path])


def put_in_force(changed: dict[str, str], watched: list[str], restart: bool) -> None:
    """A running slurmctld serves the nodes its old configuration until the new one has loaded."""
    was_running, before = Unit("slurmctld").active, loaded_conf()
    try:
        with _on_trial(changed):
            _carry_state(*(first_values(text, "StateSaveLocation") for text in (before, changed.get("slurm.conf", ""))))
            _load(restart)
    except Refusal as error:
        if was_running and not (Unit("slurmctld").active and commands.controller_answers()):
            _load(restart=True)
        if was_running and changed:
            Unit("slurmctld").mark_loaded(watched)
        raise _rejection(str(error)) from error
    shutil.copytree(
        DIRECTORY,
        commands.LAST_GOOD_CONF.parent,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("slurmdbd.conf", ".*", "*.key"),
        ignore_dangling_symlinks=True,
    )
    Unit("slurmctld").mark_loaded(watched)


def _carry_state(old: list[str], new: list[str]) -> None:
    """In a new, empty place, slurmctld would forget its drains and count jobs from 1 again."""
    if old and new and old != new and Path(old[0], "node_state").exists():
        Unit("slurmctld").control("stop")
        programs.output_of(["cp", "--archive", "--", f"{old[0]}/.", new[0]], 600)


def _load(restart: bool) -> None:
    unit, since = Unit("slurmctld"), time.time()
    if unit.definition_changed:
        reload_definitions()
    if unit.active and not restart:
        outcome = programs.run(["scontrol", "reconfigure"], 300, commands.environment())
        if outcome.status:
            raise Refusal(unit.errors_since(since) or outcome.complaint)
    else:
        unit.control("restart")
    programs.wait_for(lambda: not Unit("slurmctld").active or commands.controller_answers(), 120)
    if not (Unit("slurmctld").active and commands.controller_answers()):
        raise Refusal(unit.errors_since(since) or "slurmctld does not answer")


@contextmanager
def _on_trial(files: dict[str, str]) -> Iterator[None]:
    # A dropped connection must not end the trial before the old files are back.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with tempfile.TemporaryDirectory(dir=DIRECTORY, prefix=".railyard-") as directory:
        previous = Path(directory)
        for name in files:
            if (DIRECTORY / name).exists():
                shutil.copy2(DIRECTORY / name, previous / name)
        try:
            for name, text in files.items():
                (previous / ".new").write_text(text)
                (previous / ".new").chmod(0o644)
                os.replace(previous / ".new", DIRECTORY / name)
            yield
        except BaseException:
            for name in files:
                if (previous / name).exists():
                    os.replace(previous / name, DIRECTORY / name)
                else:
                    (DIRECTORY / name).unlink(missing_ok=True)
            raise


def _installed_plugins(slurm_conf: str) -> set[str]:
    named = [Path(path) for value in first_values(slurm_conf, "PluginDir") for path in value.split(":")]
    directories = named or [*Path("/usr/lib").glob("*/slurm*"), *Path("/usr/lib").glob("slurm*")]
    return {plugin.stem for directory in directories for plugin in directory.glob("*.so")}


def _rejection(complaint: str) -> Refusal:
    complaint = re.sub(r"^scontrol: ", "", complaint, flags=re.MULTILINE)
    return Refusal(
        f"Slurm rejects the new configuration, so the previous one stays:\n{complaint}\n"
        "Correct slurm_conf, slurm_cgroup_conf, slurm_partitions or slurm_node."
    )
