"""Moves one host to another release of Slurm."""

from __future__ import annotations

import re

from .. import programs
from ..errors import Refusal
from ..host import packages
from ..host.systemd import Unit, reload_definitions
from ..slurm import commands, versions

# In the order in which they start, each with a command that succeeds once it serves.
DAEMONS = {
    "slurmdbd": ["sacctmgr", "--noheader", "show", "cluster"],
    "slurmctld": ["scontrol", "ping"],
    "slurmd": ["true"],
    "sackd": ["true"],
}
# slurmdbd converts the whole database before it answers.
START_SECONDS = 12 * 3600
# Under it, the packages' scripts cannot start the daemons in an order of their own.
NO_STARTS = {"SYSTEMD_OFFLINE": "1"}


def behind(release: str) -> list[str]:
    """The installed packages of an older release. Refuses a jump that Slurm does not support."""
    if not re.fullmatch(r"\d\d\.\d\d", release):
        raise Refusal(f'upgrade_slurm cannot be {release!r}. Write a release in quotes, such as "26.05".')
    new, names = versions.release_of(release), []
    for package in packages.installed(["slurm*", "sackd", "libpam-slurm*", "libslurm-dev"]):
        old = versions.release_of(package.version)
        if old and new and old != new:
            versions.check_jump(old, new)
            names.append(package.name)
    return names


def offered(names: list[str], release: str) -> list[str]:
    """Each package at its version in `release`. A plugin's package may be missing there, but not a daemon's."""
    wishes = []
    for name in names:
        try:
            wishes.append(packages.newest_offered(f"{name}={release}.*"))
        except Refusal as error:
            if name.endswith((*DAEMONS, "client")):
                raise Refusal(f"{error} Name one that has it in slurm_repository.") from error
    return wishes


def install(wishes: list[str]) -> None:
    for name in reversed(DAEMONS):
        if Unit(name).exists:
            Unit(name).control("stop")
    packages.install_exactly(wishes, may_remove=True, environment=NO_STARTS)
    reload_definitions()


def stopped() -> list[str]:
    return [name for name in DAEMONS if (unit := Unit(name)).enabled and not unit.active]


def start(name: str) -> None:
    def serves() -> bool:
        return Unit(name).active and programs.run(DAEMONS[name], env=commands.environment()).status == 0

    def has_died() -> bool:
        return programs.run(["systemctl", "show", "-P", "SubState", name]).stdout.strip() in ("failed", "auto-restart")

    programs.run(["systemctl", "reset-failed", name])
    programs.output_of(["systemctl", "start", "--no-block", name])
    programs.wait_for(lambda: has_died() or serves(), START_SECONDS if name == "slurmdbd" else 600)
    if not serves():
        raise Refusal(f"The new {name} does not start. See `journalctl -u {name}`, and run the upgrade again.")
