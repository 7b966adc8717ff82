"""Pyxis on one host: built for its Slurm, tried, and only then turned on."""

from __future__ import annotations

import platform
import re
import tempfile
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..host import downloads
from ..host.packages import installed_versions
from ..host.systemd import Unit
from ..module import Changes
from ..records import PyxisInForce
from ..text import HEADER
from . import versions
from .config import HOST_PLUGSTACK

PLUGIN = "spank_pyxis.so"
CLIENTS = ("slurm-client", "slurm-smd-client")
BUILDS = Path("/usr/local/lib/railyard")


def build_name(version: str, system: str) -> str:
    """The name under which a build is stored. Slurm loads a plugin only if it was compiled for the same release."""
    release = versions.release_of("".join(installed_versions(CLIENTS).values()))
    if release is None:
        raise Refusal("The installed Slurm's release cannot be told. Set pyxis_package_files.")
    return f"pyxis-{version}-slurm-{versions.name_of(release)}-{system}-{platform.machine()}"


def header_package() -> str:
    """The package with Slurm's headers, at the installed version so that installing it upgrades nothing."""
    client, version = max(installed_versions(CLIENTS).items())
    return f"{'slurm-smd-dev' if client == 'slurm-smd-client' else 'libslurm-dev'}={version}"


def build(archive: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="railyard-") as source:
        programs.output_of(["tar", "-xf", archive, "-C", source, "--strip-components=1", "--no-same-owner"])
        programs.output_of(["make", "-C", source], 600)
        check(Path(source, PLUGIN))
        return Path(source, PLUGIN).read_bytes()


def packaged_plugin(debs: list[str]) -> Path:
    names = [wish.partition("=")[0] for wish in downloads.for_this_host(debs).values()]
    for line in programs.output_of(["dpkg-query", "--listfiles", *names]).splitlines():
        if line.endswith(f"/{PLUGIN}"):
            return Path(line)
    raise Refusal(f"pyxis_package_files has no {PLUGIN}. List the package nvslurm-plugin-pyxis.")


def check(plugin: Path) -> None:
    """Raises Refusal unless the installed srun can load the plugin. It uses a temporary configuration."""
    with tempfile.TemporaryDirectory(prefix="railyard-") as trial:
        Path(trial, "plugstack.conf").write_text(f"required {plugin}\n")
        Path(trial, "slurm.conf").write_text("ClusterName=trial\nSlurmctldHost=localhost\n")
        outcome = programs.run(["srun", "--help"], 30, {"SLURM_CONF": f"{trial}/slurm.conf"})
    if outcome.status or "--container-image" not in outcome.stdout:
        reason = outcome.stderr.strip() or f"srun ends with status {outcome.status} and no container options"
        raise Refusal(f"This Slurm cannot load {plugin}: {reason}. Give a Pyxis that is built for it.")


def in_force() -> PyxisInForce | None:
    """None whenever `turn_on` could have something to do."""
    try:
        if not (found := re.search(r"/pyxis-(\S+)-slurm-[\d.]+-(\S+)-\S+/\S+ runtime_path=(\S+)", _read())):
            return None
        version, system, runtime_path = found.groups()
        plugin, slurmd = BUILDS / build_name(version, system) / PLUGIN, Unit("slurmd")
        if _read() != _plugstack(plugin, runtime_path):
            return None
        check(plugin)
        if slurmd.active and slurmd.runs_on_older([str(HOST_PLUGSTACK)]):
            return None
    except (Refusal, OSError, ValueError):
        return None
    return PyxisInForce(version=version, system=system, runtime_path=runtime_path)


def turn_on(plugin: Path, runtime_path: str, changes: Changes, check_mode: bool) -> None:
    """Enables the plugin as optional, so that after a Slurm upgrade by hand only containers stop working."""
    try:
        check(plugin)
    except Refusal:
        turn_off_if_broken(changes, check_mode)
        raise
    _write(_plugstack(plugin, runtime_path), changes, check_mode)
    slurmd, watched = Unit("slurmd"), [str(HOST_PLUGSTACK)]
    if slurmd.active and slurmd.runs_on_older(watched):
        changes.note("restart slurmd")
        if not check_mode:
            try:
                slurmd.control("restart")
            except Refusal as error:
                _write(HEADER, changes, check_mode)
                slurmd.control("restart")
                raise Refusal(f"Pyxis is turned off again, because it stops slurmd. {error}") from error
            slurmd.mark_loaded(watched)


def turn_off_if_broken(changes: Changes, check_mode: bool) -> None:
    try:
        for plugin in re.findall(r"^optional (\S+)", _read(), re.MULTILINE):
            check(Path(plugin))
    except Refusal:
        _write(HEADER, changes, check_mode)


def _plugstack(plugin: Path, runtime_path: str) -> str:
    # With this scope, Pyxis removes a job's named containers when that job ends.
    return f"{HEADER}optional {plugin} runtime_path={runtime_path} container_scope=job\n"


def _read() -> str:
    return HOST_PLUGSTACK.read_text() if HOST_PLUGSTACK.exists() else ""


def _write(text: str, changes: Changes, check_mode: bool) -> None:
    if text != _read():
        changes.note_text(str(HOST_PLUGSTACK), _read(), text)
        if not check_mode:
            write_atomically(HOST_PLUGSTACK, text.encode(), 0o644)
