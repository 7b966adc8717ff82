"""Chooses a GPU node's driver and CUDA release, on which several components' packages depend."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...module_utils.errors import Finding, Refusal
from ...module_utils.hardware import catalog
from ...module_utils.versions import choice, packages, tables
from ...module_utils.versions.choice import Cuda, Driver, Situation
from .context import HostContext
from .inputs import Host


class GpuStack(NamedTuple):
    situation: Situation
    # The driver that the host has after this run, and the one that the variables ask for.
    driver: Driver
    wanted_driver: Driver
    cuda: Cuda

    @property
    def is_managed(self) -> bool:
        """False for a driver that came with the host's image."""
        return self.driver.origin != "existing"

    @property
    def uses_nvidia_repository(self) -> bool:
        return "nvidia" in (self.driver.origin, self.cuda.origin)


def choose(context: HostContext) -> GpuStack | None:
    """None for a host that is no GPU node."""
    host = context.host
    if not host.is_gpu_node:
        return None
    situation = _situation(host)
    driver, wanted = _drivers(host, situation)
    cuda = choice.choose_cuda(situation, driver, host.settings["cuda_version"], host.settings["cuda_origin"])
    return GpuStack(situation, driver, wanted, cuda)


def awaits_driver(host: Host) -> bool:
    """Whether a driver is to be installed. One that is there but does not answer is broken, and is left as it is."""
    if not host.is_gpu_node or host.settings["nvidia_driver_origin"] == "existing":
        return False
    earlier = host.stack["driver_choice"]
    is_bare = host.driver_error and not (host.stack["has_nvidia_smi"] or host.stack["driver_modules"])
    return bool(is_bare or (earlier and earlier["installing"]))


def kernels(host: Host) -> list[str]:
    """Modules are built for the kernel that runs, and for a newer one that a reboot would start."""
    if host.settings["nvidia_kernel"]:
        return [host.settings["nvidia_kernel"]]
    return list(dict.fromkeys(filter(None, [host.machine["kernel"], host.stack["newest_kernel"]])))


def check_fabric_manager(host: Host) -> list[Finding]:
    """With another version than the driver's, nvidia-smi looks healthy and every CUDA program fails."""
    version = host.machine["driver_version"]
    if host.stack["driver_choice"] or not version:
        return []  # Where Railyard installed the driver, the role nvidia corrects the version.
    return [
        Finding(host.inventory_name, f"Its {name} is {found}, and its driver {version}", "Install the same version.")
        for name, found in host.stack["packages"].items()
        if name.startswith("nvidia-fabricmanager") and not re.match(rf"(\d+:)?{re.escape(version)}\b", found)
    ]


def _situation(host: Host) -> Situation:
    machine = host.machine
    flavour = packages.kernel_flavour(machine["kernel"], host.stack["packages"])
    return Situation(
        os=machine["os"],
        system=tables.system_of(machine),
        gpus=tuple(sorted({catalog.gpu_model(gpu, host.settings["nvidia_gpu_models"]) for gpu in machine["gpus"]})),
        has_nvswitch=machine["nvswitches"] > 0,
        has_nvlink5=any(adapter["manages_nvlink"] for adapter in machine["adapters"]),
        needs_signed=machine["secure_boot"] and not host.settings["nvidia_mok_enrolled"],
        kernel_flavour=None if host.settings["nvidia_kernel"] else flavour,
    )


def is_upgrading(host: Host) -> bool:
    earlier = host.stack["driver_choice"]
    return bool(earlier and earlier["installing"] and earlier["upgrading"])


def _drivers(host: Host, situation: Situation) -> tuple[Driver, Driver]:
    origin, branch, modules, version = (
        host.settings[f"nvidia_driver_{part}"] for part in ("origin", "branch", "modules", "version")
    )
    if version and branch not in (None, int(version[:3])):
        raise Refusal(f"Driver {version} is not of the branch {branch}. Remove nvidia_driver_branch.")
    branch = int(version[:3]) if version else branch
    loaded, earlier = host.machine["driver_version"], host.stack["driver_choice"]
    if earlier and (loaded or is_upgrading(host)):
        kept = Driver(earlier["origin"], earlier["branch"], earlier["modules"])
    elif loaded:
        kept = Driver("existing", int(loaded.split(".")[0]), host.stack["driver_modules"] or "unknown")
    elif situation.system.archive_branches and host.machine["architecture"] in tables.ARCHITECTURES:
        kept = choice.choose_driver(situation, origin, branch, modules)
    else:
        raise Refusal("Railyard has no driver packages for this system. Install the driver yourself.")
    fits = origin in ("auto", "existing", kept.origin) and branch in (None, kept.branch)
    if fits and (modules in ("auto", kept.modules) or kept.modules == "unknown"):
        return kept, kept
    return kept, choice.choose_driver(situation, origin.replace("existing", "auto"), branch, modules)


def describe(driver: Driver) -> str:
    return f"{driver.branch}, {driver.modules}, from {driver.origin}"
