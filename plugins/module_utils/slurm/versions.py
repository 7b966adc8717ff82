"""Which Slurm releases Railyard serves, and where their packages come from."""

from __future__ import annotations

import re

Release = tuple[int, int]

OLDEST: Release = (23, 11)
NEWEST: Release = (26, 5)

# The Slurm in each system's own archive.
DISTRIBUTIONS: dict[tuple[str, str], Release] = {
    ("debian", "12"): (22, 5),
    ("debian", "13"): (24, 11),
    ("ubuntu", "22.04"): (21, 8),
    ("ubuntu", "24.04"): (23, 11),
}

_DEBIAN_NAMES = {
    "controller": ["slurmctld", "slurmdbd", "slurm-client"],
    "compute": ["slurmd", "slurm-client", "libpam-slurm-adopt"],
    "login": ["sackd", "slurm-client"],
}
_SCHEDMD_NAMES = {
    "controller": ["slurm-smd-slurmctld", "slurm-smd-slurmdbd", "slurm-smd-client"],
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


def packages(duties: list[str], schedmd: bool, os: str) -> list[str]:
    names = {name for duty in duties for name in (_SCHEDMD_NAMES if schedmd else _DEBIAN_NAMES)[duty]}
    if names and (schedmd or os != "debian"):
        # These builds open PMIx at run time, by the unversioned name that only its -dev package has.
        names.add("libpmix-dev")
    return sorted(names)
