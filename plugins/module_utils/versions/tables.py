"""Driver branches, where they come from, and what they need. A new branch or system is a new row."""

from __future__ import annotations

from typing import NamedTuple

from ..records import Machine

Version = tuple[int, int]


class Branch(NamedTuple):
    # The newest toolkit that is known to be made for it.
    cuda: Version
    maintained: bool = False
    has_proprietary: bool = True


BRANCHES = {
    535: Branch((12, 2)),
    550: Branch((12, 4)),
    570: Branch((12, 8)),
    580: Branch((13, 0), maintained=True),
    590: Branch((13, 1)),
    595: Branch((13, 2), maintained=True),
    610: Branch((13, 3)),
    615: Branch((13, 4), has_proprietary=False),
    620: Branch((13, 3), maintained=True, has_proprietary=False),
}
# Any toolkit of a major release runs on a driver from this branch on.
CUDA_FLOORS = {11: 450, 12: 525, 13: 580}
DCGM_3_LAST_BRANCH = 575


class System(NamedTuple):
    """The driver branches and toolkits that the distribution's archive and NVIDIA's repository offer for one system."""

    repository_name: str
    archive_branches: tuple[int, ...]
    nvidia_branches: tuple[int, ...]
    nvidia_toolkits: tuple[Version, ...]
    # What the system's own archive has of CUDA and NCCL.
    archive_cuda: Version | None = None
    archive_has_nccl: bool = False


_FROM_12_8 = ((12, 8), (12, 9), (13, 0), (13, 1), (13, 2), (13, 3), (13, 4))
_FROM_570 = (570, 580, 590, 595, 610, 615, 620)
SYSTEMS = {
    ("ubuntu", "22.04"): System(
        "ubuntu2204", (535, 570, 580), _FROM_570, ((12, 2), (12, 4), (12, 5), (12, 6), *_FROM_12_8)
    ),
    ("ubuntu", "24.04"): System("ubuntu2404", (535, 570, 580, 595), _FROM_570, ((12, 5), (12, 6), *_FROM_12_8)),
    ("debian", "12"): System("debian12", (535,), _FROM_570, ((12, 4), (12, 5), (12, 6), *_FROM_12_8), (11, 8)),
    ("debian", "13"): System("debian13", (550,), _FROM_570[2:], _FROM_12_8[3:], (12, 4), archive_has_nccl=True),
}
# The kernel's name for an architecture -> NVIDIA's in its CUDA repository, and in its DOCA repository.
ARCHITECTURES = {"x86_64": ("x86_64", "x86_64"), "aarch64": ("sbsa", "arm64-sbsa")}


def system_of(machine: Machine) -> System:
    """Returns the machine's row of SYSTEMS, or a row that offers nothing if its system is unknown."""
    return SYSTEMS.get((machine["os"], machine["os_version"]), System("", (), (), ()))
