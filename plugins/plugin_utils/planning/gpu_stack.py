"""One node's GPU software: the versions, and everything that the roles need to install them."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.hardware import catalog
from ...module_utils.records import RECORD_FORMAT
from ...module_utils.versions import choice, packages, tables
from ...module_utils.versions.choice import Cuda, Driver, Situation
from . import ownership, pcie, rdma, repositories
from .inputs import Host

KERNEL_HOLD_MARK = "kernel-holds"
KERNEL_HOLDS = ["linux-image-*", "linux-headers-*", "linux-modules-*"]
NO_NOUVEAU = ["blacklist nouveau", "options nouveau modeset=0"]
IMEX_PEERS = "/etc/nvidia-imex/nodes_config.cfg"
DCGM_SERVICE_PACKAGE = "datacenter-gpu-manager-4-core"
Advice = list[tuple[str, str]]


def awaits_driver(host: Host) -> bool:
    """A driver that is there but does not answer is broken, and installing another over it is no repair."""
    if "gpu_nodes" not in host.groups or host.settings["nvidia_driver_origin"] == "existing":
        return False
    earlier = host.stack["driver_choice"]
    is_bare = host.driver_error and not (host.stack["has_nvidia_smi"] or host.stack["driver_modules"])
    return bool(is_bare or (earlier and earlier["installing"]))


def plan_stack(host: Host, rdma_plan: dict[str, Any]) -> tuple[dict[str, Any], list[Finding]]:
    """Returns the plan and its warnings, or raises Refusal."""
    settings, machine = host.settings, host.machine
    situation = _situation(host)
    driver, wanted = _drivers(host, situation)
    version, advice = _driver_version(host), _pending_driver(host, driver, wanted)
    cuda = choice.choose_cuda(situation, driver, settings["cuda_version"], settings["cuda_origin"])
    gpudirect = rdma.choose_gpudirect(host, rdma_plan["stack"], driver.modules)
    if "datacenter-gpu-manager" in host.stack["packages"] and driver.branch > tables.DCGM_3_LAST_BRANCH:
        raise Refusal(f"Its DCGM 3 fails on driver {driver.branch}. Remove the package datacenter-gpu-manager.")
    if settings["nvidia_disable_acs"] and machine["virtual"]:
        raise Refusal("It is a virtual machine, which needs ACS. Remove nvidia_disable_acs.")
    managed = driver.origin != "existing"
    runs_nvlsm = managed and situation.has_nvlink5
    companions = packages.companion_packages(situation, driver, machine["architecture"]) if managed else []
    dcgm = packages.dcgm_packages(driver) if settings["nvidia_dcgm"] and cuda.origin == "nvidia" else []
    nccl = packages.nccl_packages(situation, driver, cuda, settings["nccl_version"]) if settings["nccl_install"] else []
    fabric_packages = ["nvlsm", "infiniband-diags"] * runs_nvlsm
    runs_imex = managed and any(gpu.imex for gpu in situation.gpus) and bool(settings["nvidia_nvlink_domain"])
    services = ["nvidia-persistenced"] * managed
    services += ["nvidia-fabricmanager"] * (managed and (situation.has_nvswitch or situation.has_nvlink5))
    services += ["nvidia-imex"] * runs_imex + ["nvidia-dcgm"] * bool(dcgm)
    marks = ownership.marks(host, [DCGM_SERVICE_PACKAGE]) if dcgm else []
    if runs_imex:
        marks.append(ownership.mark("nvidia-imex"))
    holds_kernel, has_held_kernel = settings["nvidia_hold_kernel"], ownership.is_ours(host, KERNEL_HOLD_MARK)
    if holds_kernel and not has_held_kernel:
        marks.append(ownership.mark(KERNEL_HOLD_MARK))
    wanted_daemons = {DCGM_SERVICE_PACKAGE: settings["nvidia_dcgm"], "nvidia-imex": runs_imex}
    stack = {
        "installing": awaits_driver(host),
        "driver": {"format": RECORD_FORMAT, **driver._asdict(), "version": version, "upgrading": _is_upgrading(host)},
        "wanted_driver": {**wanted._asdict(), "version": settings["nvidia_driver_version"]},
        "needs_reboot": settings["nvidia_user_counters"] and host.stack["counters_restricted"],
        "loaded_version": machine["driver_version"],
        "kernels": rdma.kernels(host),
        "brings_kernel": bool(managed and situation.needs_signed and situation.kernel_flavour),
        # Debian's security archive can have newer libraries than it has modules.
        "pin_to_modules": (situation.os, driver.origin, version) == ("debian", "distribution", None),
        "pin_file": packages.driver_pin(version),
        "pinning_packages": packages.pinning_packages(driver),
        "driver_packages": packages.driver_packages(situation, driver, rdma.kernels(host)) if managed else [],
        "companions": companions,
        "fabric_packages": fabric_packages,
        "dcgm_packages": dcgm,
        "has_dcgm": bool(dcgm) or _has_usable_dcgm(host),
        "marks": marks,
        "packages": fabric_packages + dcgm + ["pciutils"] * settings["nvidia_disable_acs"],
        "runs_imex": runs_imex,
        "services": [
            *({"name": name, "watch": [IMEX_PEERS] if name == "nvidia-imex" else []} for name in services),
            *ownership.to_stop(host, (name for name in wanted_daemons if not wanted_daemons[name])),
        ],
        "holds": ["nvlsm", *(KERNEL_HOLDS if holds_kernel else [])],
        "releases_kernel": has_held_kernel and not holds_kernel,
        "modules": ["ib_umad"] * runs_nvlsm + ["nvidia_peermem"] * (gpudirect == "peermem"),
        "modprobe_lines": NO_NOUVEAU * managed + _module_options(host, situation, managed),
        "settings": _boot_settings(host),
        "toolkit_packages": packages.toolkit_packages(cuda),
        "toolkit_home": packages.toolkit_home(cuda),
        "nccl_packages": nccl,
        "uses_nvidia_repository": "nvidia" in (driver.origin, cuda.origin),
        "components": repositories.components(situation, driver, cuda, bool(nccl)),
    }
    stack["table"] = [*_table(stack, cuda, rdma_plan, gpudirect), ["PCIe", pcie.described(host), ""]]
    advice += _advice(host, situation, driver)
    if gpudirect == "none" and rdma_plan["stack"] != "none" and settings["rdma_gpudirect"] == "auto":
        advice.append(("It will have no GPUDirect RDMA", "Use the open modules, or rdma_stack: doca."))
    if settings["nccl_version"] and settings["nccl_install"] and not nccl:
        raise Refusal("There is no NCCL package for it in the system's archive. Set cuda_origin: nvidia.")
    return stack, [Finding(host.inventory_name, cause, fix) for cause, fix in advice] + pcie.warnings(host)


def check_fabric_manager(host: Host) -> list[Finding]:
    """With another version than the driver's, nvidia-smi looks healthy and every CUDA program fails."""
    version = host.machine["driver_version"]
    if host.stack["driver_choice"] or not version:
        return []  # The role puts Railyard's own right.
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


def _has_usable_dcgm(host: Host) -> bool:
    """An image's own DCGM 4, with the repository that its exporter comes from."""
    is_installed = any(name.startswith("datacenter-gpu-manager-4") for name in host.stack["packages"])
    return bool(host.settings["nvidia_dcgm"]) and is_installed and repositories.has_cuda_repository(host)


def _is_upgrading(host: Host) -> bool:
    earlier = host.stack["driver_choice"]
    return bool(earlier and earlier["installing"] and earlier["upgrading"])


def _driver_version(host: Host) -> str | None:
    """The one to install. `upgrade` has the say while it works, because it may be going back."""
    earlier = host.stack["driver_choice"]
    return earlier["version"] if earlier and _is_upgrading(host) else host.settings["nvidia_driver_version"]


def _drivers(host: Host, situation: Situation) -> tuple[Driver, Driver]:
    """The one that it has after this run, and the one that the variables ask for."""
    origin, branch, modules, version = (
        host.settings[f"nvidia_driver_{part}"] for part in ("origin", "branch", "modules", "version")
    )
    if version and branch not in (None, int(version[:3])):
        raise Refusal(f"Driver {version} is not of the branch {branch}. Remove nvidia_driver_branch.")
    branch = int(version[:3]) if version else branch
    loaded, earlier = host.machine["driver_version"], host.stack["driver_choice"]
    if earlier and (loaded or _is_upgrading(host)):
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


def _pending_driver(host: Host, kept: Driver, wanted: Driver) -> Advice:
    loaded, version = host.machine["driver_version"], host.settings["nvidia_driver_version"]
    if not loaded or (kept == wanted and version in (None, loaded)):
        return []
    cause = f"It keeps driver {loaded}, and the change to {version or _describe(wanted)} is pending"
    return [(cause, "Change it in the host's image." if kept.origin == "existing" else "Run the playbook upgrade.")]


def _module_options(host: Host, situation: Situation, managed: bool) -> list[str]:
    options = ["NVreg_RestrictProfilingToAdminUsers=0"] * host.settings["nvidia_user_counters"]
    options += ["NVreg_CreateImexChannel0=1"] * (managed and any(gpu.imex for gpu in situation.gpus))
    return [f"options nvidia {option}" for option in options]


def _boot_settings(host: Host) -> dict[str, Any]:
    limit = host.settings["nvidia_power_limit"]
    return {
        "power_limit": limit and limit.upper().replace(" ", "").removesuffix("W"),
        "compute_mode": host.settings["nvidia_compute_mode"],
        "cpu_governor": host.settings["nvidia_cpu_governor"],
        "disable_acs": host.settings["nvidia_disable_acs"],
        "sysfs": host.settings["preflight_sysfs"],
    }


def _advice(host: Host, situation: Situation, driver: Driver) -> Advice:
    settings = host.settings
    strangers = (gpu for gpu in host.machine["gpus"] if not catalog.known_model(gpu, settings["nvidia_gpu_models"]))
    found = [
        (f"Railyard does not know the GPU 10de:{device_id}", "Describe it in nvidia_gpu_models.")
        for device_id in sorted({gpu["device_id"] for gpu in strangers})
    ]
    if driver.origin != "existing" and not tables.BRANCHES[driver.branch].maintained:
        maintained = ", ".join(str(number) for number, row in tables.BRANCHES.items() if row.maintained)
        found.append((f"NVIDIA no longer maintains driver {driver.branch}", f"Prefer one of {maintained}."))
    if driver.origin == "existing" and host.stack["fabric_incomplete"]:
        found.append(("Its NVLink fabric is not up, so CUDA will fail", "Install and start its Fabric Manager."))
    if any(gpu.imex for gpu in situation.gpus) and not settings["nvidia_nvlink_domain"]:
        found.append(("NVLink will not reach beyond this node", "Name its rack in nvidia_nvlink_domain."))
    if settings["nvidia_user_counters"] and host.stack["counters_restricted"]:
        found.append(("Users cannot read its GPU counters yet", "Run the playbook upgrade, which reboots it."))
    return found


def _describe(driver: Driver) -> str:
    return f"{driver.branch}, {driver.modules}, from {driver.origin}"


def _table(stack: dict[str, Any], cuda: Cuda, rdma_plan: dict[str, Any], gpudirect: str) -> list[list[str]]:
    driver = Driver(*(stack["driver"][field] for field in Driver._fields))
    adopted = f"{stack['loaded_version']}, adopted" if driver.origin == "existing" else ""
    toolkit = f"{choice.dotted(cuda.toolkit)}, from {cuda.origin}" if cuda.toolkit else ""
    rows = [
        ("Driver", adopted or _describe(driver), stack["pinning_packages"] + stack["driver_packages"]),
        ("Fabric", "the driver's version" * bool(stack["companions"]), stack["companions"] + stack["fabric_packages"]),
        ("DCGM", "4" * bool(stack["dcgm_packages"]), stack["dcgm_packages"]),
        ("CUDA", toolkit, stack["toolkit_packages"]),
        ("NCCL", f"from {cuda.origin}" * bool(stack["nccl_packages"]), stack["nccl_packages"]),
        ("RDMA", f"{rdma_plan['stack']}, GPUDirect: {gpudirect}", rdma_plan["packages"]),
    ]
    return [[part, chosen or "not installed by Railyard", " ".join(names)] for part, chosen, names in rows]
