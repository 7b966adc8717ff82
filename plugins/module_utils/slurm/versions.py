"""Which Slurm releases Railyard serves, and where their packages come from."""

from __future__ import annotations

import re

from ..errors import Refusal

Release = tuple[int, int]

OLDEST: Release = (23, 11)
NEWEST: Release = (26, 5)
RELEASES: list[Release] = [(21, 8), (22, 5), (23, 2), (23, 11), (24, 5), (24, 11), (25, 5), (25, 11), (26, 5)]

# The Slurm in each system's own archive.
DISTRIBUTIONS: dict[tuple[str, str], Release] = {
    ("debian", "12"): (22, 5),
    ("debian", "13"): (24, 11),
    ("ubuntu", "22.04"): (21, 8),
    ("ubuntu", "24.04"): (23, 11),
}

_DEBIAN_NAMES = {
    "controller": ["slurmctld", "slurmdbd", "slurm-client"],
    "standby": ["slurmctld", "slurm-client"],
    "compute": ["slurmd", "slurm-client", "libpam-slurm-adopt"],
    "login": ["sackd", "slurm-client"],
}
_SCHEDMD_NAMES = {
    "controller": ["slurm-smd-slurmctld", "slurm-smd-slurmdbd", "slurm-smd-client"],
    "standby": ["slurm-smd-slurmctld", "slurm-smd-client"],
    "compute": ["slurm-smd-slurmd", "slurm-smd-client", "slurm-smd-libpam-slurm-adopt"],
    "login": ["slurm-smd-sackd", "slurm-smd-client"],
}


def release_of(version: str) -> Release | None:
    found = re.search(r"(\d\d)\.(\d\d)", version)
    return (int(found[1]), int(found[2])) if found else None


def name_of(release: Release) -> str:
    return f"{release[0]}.{release[1]:02}"


def unsupported(release: Release) -> str | None:
    if OLDEST <= release <= NEWEST:
        return None
    return f"Slurm {name_of(release)} is outside {name_of(OLDEST)} to {name_of(NEWEST)}"


def check_jump(old: Release, new: Release) -> None:
    """Refuses an upgrade that Slurm does not support: more than two releases, or three when `new` is 24.11 or later."""
    if new not in RELEASES:
        raise Refusal(f"Railyard knows no Slurm {name_of(new)}. Choose {name_of(OLDEST)} to {name_of(NEWEST)}.")
    if old > new:
        raise Refusal(f"Slurm cannot go back from {name_of(old)} to {name_of(new)}. Use {name_of(old)} or later.")
    reachable = [
        release
        for index, release in enumerate(RELEASES)
        if old in RELEASES[max(0, index - (3 if release >= (24, 11) else 2)) : index + 1]
    ]
    if new not in reachable:
        step = name_of(max(reachable)) if reachable else "a release between them"
        raise Refusal(f"Slurm cannot go from {name_of(old)} to {name_of(new)} at once. Go to {step} first.")


def packages(duties: list[str], schedmd: bool, os: str) -> list[str]:
    names = {name for duty in duties for name in (_SCHEDMD_NAMES if schedmd else _DEBIAN_NAMES)[duty]}
    if names and (schedmd or os != "debian"):
        # These builds open PMIx at run time, by the unversioned name that only its -dev package has.
        names.add("libpmix-dev")
    return sorted(names)
