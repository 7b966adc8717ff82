"""Chooses a driver and a CUDA toolkit that fit the GPUs, the system and each other."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import Refusal
from ..hardware.catalog import GpuModel
from .tables import BRANCHES, CUDA_FLOORS, System, Version


class Situation(NamedTuple):
    """The facts about a node that decide which driver and toolkit it can use."""

    os: str
    system: System
    gpus: tuple[GpuModel, ...]
    has_nvswitch: bool
    has_nvlink5: bool
    # Secure Boot is on, and no key of the operator's own is enrolled.
    needs_signed: bool
    # The end of the name of Ubuntu's packages that follow its kernel, such as generic. None when a kernel is named.
    kernel_flavour: str | None = None


class Driver(NamedTuple):
    """A choice of driver. `origin` is distribution, nvidia, or existing for one that came with the host's image."""

    origin: str
    branch: int
    modules: str


class Cuda(NamedTuple):
    """Where CUDA, NCCL and DCGM come from, if anywhere, and the toolkit to install, if any."""

    origin: str | None
    toolkit: Version | None


def dotted(version: Version) -> str:
    """Formats a version such as (13, 0) as "13.0"."""
    return f"{version[0]}.{version[1]}"


def choose_driver(situation: Situation, origin: str, branch: int | None, modules: str) -> Driver:
    """Returns the best driver that works and fits the request, in which `auto` and None mean any.

    If there is none, it refuses and names the nearest choice that works.
    """
    system = situation.system
    candidates = [
        Driver(source, number, flavour)
        for source, numbers in (("distribution", system.archive_branches), ("nvidia", system.nvidia_branches))
        for number in numbers
        for flavour in ("open", "proprietary")
    ]
    # Prefer a maintained branch, then open modules. The sort is stable, so the distribution stays ahead of NVIDIA.
    candidates.sort(key=lambda driver: (not BRANCHES[driver.branch].maintained, driver.modules != "open"))
    workable = [driver for driver in candidates if not objection(situation, driver)]

    def distance(driver: Driver) -> tuple[int, int]:
        """How many parts of the request the driver misses, and how far its branch is from the requested one."""
        wishes = (
            origin in ("auto", driver.origin),
            branch in (None, driver.branch),
            modules in ("auto", driver.modules),
        )
        return wishes.count(False), abs(driver.branch - branch) if branch else 0

    nearest = min(workable, key=distance, default=None)
    if nearest and distance(nearest)[0] == 0:
        return nearest
    wanted = next((driver for driver in candidates if distance(driver)[0] == 0), None)
    source = "here" if origin == "auto" else f"from the origin {origin}"
    cause = objection(situation, wanted) if wanted else f"There is no driver {branch} {source}"
    if nearest is None and situation.needs_signed:
        raise Refusal(f"{cause}. Turn Secure Boot off, or enrol a key for DKMS and set nvidia_mok_enrolled.")
    if nearest is None:
        raise Refusal(f"{cause}. Railyard knows no driver that fits: install one yourself, and it is adopted.")
    raise Refusal(
        f"{cause}. The nearest choice that works is nvidia_driver_branch: {nearest.branch}, "
        f"nvidia_driver_modules: {nearest.modules}, nvidia_driver_origin: {nearest.origin}."
    )


def objection(situation: Situation, driver: Driver) -> str | None:
    """Returns why this driver cannot work on the node, or None if it can."""
    for gpu in situation.gpus:
        if driver.branch < gpu.min_branch:
            return f"{gpu.type.upper()} needs driver {gpu.min_branch} or later, not {driver.branch}"
        if gpu.modules not in ("any", driver.modules):
            return f"{gpu.type.upper()} does not run on the {driver.modules} modules"
    if driver.modules == "proprietary" and not BRANCHES[driver.branch].has_proprietary:
        return f"Driver {driver.branch} has no proprietary modules"
    if driver.origin == "distribution":
        if situation.has_nvlink5:
            return "This board needs NVLSM, which only NVIDIA's repository has"
        if situation.os == "debian" and (situation.has_nvswitch or any(gpu.imex for gpu in situation.gpus)):
            return "This board needs Fabric Manager or IMEX, which Debian's archive lacks"
    if situation.needs_signed and (situation.os, driver.origin) != ("ubuntu", "distribution"):
        return "Secure Boot is on and would refuse the unsigned modules that DKMS builds"
    return None


def choose_cuda(situation: Situation, driver: Driver, version: str, origin: str) -> Cuda:
    """Returns the origin and toolkit that fit the driver, or refuses and names the nearest release that works.

    A host whose image brought its own driver gets no toolkit and no new repository, unless the operator asks for them.
    """
    system = situation.system
    if origin == "auto":
        from_archive = situation.os == "debian" and driver.origin == "distribution"
        as_it_came = driver.origin == "existing" and version in ("auto", "none")
        origin = "distribution" if from_archive or as_it_came else "nvidia"
    offered = list(system.nvidia_toolkits if origin == "nvidia" else filter(None, [system.archive_cuda]))
    floor = max(gpu.min_cuda for gpu in situation.gpus)
    workable = [toolkit for toolkit in offered if toolkit >= floor and CUDA_FLOORS[toolkit[0]] <= driver.branch]
    if version == "none" or (version == "auto" and driver.origin == "existing"):
        return Cuda(origin if workable else None, None)
    known_branch = max((number for number in BRANCHES if number <= driver.branch), default=None)
    made_for = BRANCHES[known_branch].cuda if known_branch else floor
    wanted = made_for if version == "auto" else (int(version.split(".")[0]), int(version.split(".")[1]))
    nearest = max((toolkit for toolkit in workable if toolkit <= wanted), default=min(workable, default=None))
    if nearest and (version == "auto" or nearest == wanted):
        return Cuda(origin, nearest)
    if CUDA_FLOORS.get(wanted[0], 0) > driver.branch:
        cause = f"CUDA {dotted(wanted)} needs driver {CUDA_FLOORS[wanted[0]]} or later, not {driver.branch}"
    elif wanted < floor:
        cause = f"These GPUs need CUDA {dotted(floor)} or later, not {dotted(wanted)}"
    else:
        cause = f"There is no CUDA {dotted(wanted)} for this system and driver from the origin {origin}"
    raise Refusal(
        f'{cause}. The nearest choice that works is cuda_version: "{dotted(nearest) if nearest else "none"}".'
    )
