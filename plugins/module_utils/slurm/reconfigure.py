"""The steps from rendered files to a controller that runs on them, each behind its guard."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from .. import programs
from ..disk import require_room, write_atomically
from ..errors import Refusal
from ..host.systemd import Unit
from ..module import Changes
from ..store import RESTORE, STORE
from . import commands, config, config_checks, install, last_good, node_trial, private_tmp, safety, trial_job
from .syntax import first_values
from .unit_file import UnitFile

SPARE_BYTES = 2**20


def start_if_stopped(address: str, changes: Changes, check_mode: bool) -> None:
    """Starts slurmctld, so that it can be asked about its jobs. If it fails, `apply` assumes jobs on every node."""
    unit = Unit("slurmctld")
    if unit.active or not unit.exists or not install.has_run():
        return
    before = install.loaded_conf()
    for directory in map(Path, first_values(before, "StateSaveLocation")[:1]):
        install.check_saved_queue(directory)
        require_room(directory, SPARE_BYTES)
    # A controller that was restored at another address could not be reached on its old configuration.
    is_in_place = any(f"({address})" in host for host in first_values(before, "SlurmctldHost")[:1])
    if last_good.looks_whole(before) and is_in_place and not check_mode:
        _make_host_plugstack()
        with suppress(Refusal):
            install.start_on(last_good.read())
            changes.note("start slurmctld on its last good configuration")
            # Only nodes that have registered can try a new configuration.
            programs.wait_for(lambda: all("UNKNOWN" not in n.states for n in commands.node_states().values()), 15)


def apply(
    files: dict[str, str], new_unit: UnitFile | None, restart_on: list[str], changes: Changes, check_mode: bool
) -> None:
    """Puts `files` and `new_unit` in force, unless that would cost jobs.

    slurmctld is restarted for a new unit, and if it is older than one of the paths in `restart_on`.
    """
    installed, unit = install.read_installed(list(files)), Unit("slurmctld")
    before = last_good.read() or installed
    watched = [str(install.DIRECTORY / name) for name in files]
    _mend_access(list(files), changes, check_mode)
    # Files that are in place but are not the last good ones are those of a trial that was cut off.
    changed = {name: text for name, text in files.items() if not installed.get(name) == before.get(name) == text}
    restart = bool(new_unit) or not unit.active or unit.started_before(restart_on)
    if not (changed or restart or unit.runs_on_older(watched)):
        return
    if unit.exists:
        config_checks.check(files, install.DIRECTORY)
    elif not check_mode:
        raise Refusal("slurmctld is not installed on the controller. Mend the error above, and run on that host too.")
    adopted = last_good.adopted_conf()
    old_conf, new_conf = adopted or before.get("slurm.conf", ""), files["slurm.conf"]
    _refuse_threats(old_conf, new_conf, unit.active, check_mode)
    _refuse_moving_tmp(before, files, unit.active)
    needs_restart = bool(adopted or safety.changed_restart_keys(old_conf, new_conf))
    if not check_mode:
        _prepare(files, first_values(new_conf, "StateSaveLocation")[:1] or [config.STATE_DIRECTORY])
        # After a change of port or of authentication, the nodes cannot be asked until their own turn has come.
        reaches_nodes = unit.active and not needs_restart
        is_tried = reaches_nodes and node_trial.is_needed(before, files)
        trial = node_trial.NodeTrial(set(safety.node_settings(new_conf))) if is_tried else None
        _go_back_to(before, installed, changed)
        install.put_in_force(install.Change(changed, watched, new_unit, restart or needs_restart, reaches_nodes), trial)
    if new_unit:
        changes.note_text(str(new_unit.path), new_unit.found, new_unit.wanted)
    for name, text in changed.items():
        changes.note_text(str(install.DIRECTORY / name), installed.get(name, ""), text)
    changes.note("restart slurmctld" if restart or needs_restart else "reconfigure slurmctld")


def _refuse_threats(before: str, after: str, is_running: bool, check_mode: bool) -> None:
    if is_running:
        if threats := safety.threats_to_jobs(before, after, commands.jobs(), commands.busy_nodes()):
            raise Refusal(f"The configuration stays as it is: {'; '.join(threats)}. Let them end, or undo that change.")
    elif install.has_run() and safety.threats_to_any_job(before, after):
        how = "Check mode does not start it" if check_mode else "See `journalctl -u slurmctld`"
        raise Refusal(
            f"slurmctld is not running, so it cannot say whether this change would cost jobs. {how}. "
            "Run `systemctl start slurmctld` on the controller, or undo the change until site.yml has started it. "
            f"If neither works, {RESTORE}."
        )


def _refuse_moving_tmp(before: dict[str, str], after: dict[str, str], is_running: bool) -> None:
    old, new = before.get(private_tmp.FILE), after.get(private_tmp.FILE)
    if old and new and old != new and (not is_running or commands.busy_nodes()):
        raise Refusal(
            "slurm_private_tmp_dir cannot change while jobs may be running. Let them end, or undo that change."
        )


def _prepare(files: dict[str, str], state_directories: list[str]) -> None:
    size = 2 * sum(map(len, files.values())) + SPARE_BYTES
    for directory in (STORE, STORE / "nodes", last_good.DIRECTORY, install.DIRECTORY, Path(state_directories[0])):
        require_room(directory, size)
    _make_host_plugstack()
    install.make_state_directory(state_directories[0])
    trial_job.DUE_MARK.touch()


def _go_back_to(before: dict[str, str], installed: dict[str, str], changed: dict[str, str]) -> None:
    """Replaces hand-edited or damaged files with the last good ones, because a failed trial restores what it found."""
    for name in changed.keys() & before.keys():
        if installed.get(name) != before[name]:
            write_atomically(install.DIRECTORY / name, before[name].encode(), 0o644)


def _make_host_plugstack() -> None:
    """slurmctld reads what plugstack.conf includes, and stalls on a file that is missing."""
    if not config.HOST_PLUGSTACK.exists():
        write_atomically(config.HOST_PLUGSTACK, b"", 0o644)


def _mend_access(names: list[str], changes: Changes, check_mode: bool) -> None:
    for path in install.with_wrong_access(names):
        changes.note(f"set {path} to root:root 0644")
        if not check_mode:
            os.chown(path, 0, 0)
            path.chmod(0o644)
