"""A GPU node's driver, the programs that go with it, and the GPUs' settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypedDict

from ...module_utils.errors import Finding, Refusal
from ...module_utils.records import RECORD_FORMAT
from ...module_utils.versions import packages as names
from ...module_utils.versions import tables
from ..planning import apt_sources, gpu_advice, gpu_stack, ownership
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import File, Service
from ..planning.gpu_stack import GpuStack
from ..planning.inputs import Host, Settings
from ..planning.shapes import LABEL, SHA256, URL, Shape
from . import rdma

KERNEL_HOLD_MARK = "kernel-holds"
KERNEL_HOLDS = ["linux-image-*", "linux-headers-*", "linux-modules-*"]
NO_NOUVEAU = ["blacklist nouveau", "options nouveau modeset=0"]
IMEX_PEERS = "/etc/nvidia-imex/nodes_config.cfg"
DCGM_SERVICE_PACKAGE = "datacenter-gpu-manager-4-core"
DRIVER_MIB, DCGM_MIB = 2048, 6144
DRIVER_VERSION = Shape(r"\d{3}\.\d+(\.\d+)?", 'Write it in quotes, as nvidia-smi prints it: "580.178.04".')


class WantedDriver(TypedDict):
    origin: str
    branch: int
    modules: str
    version: str | None


class Driver(WantedDriver):
    """The node's driver record, less the key `installing`, which the role writes."""

    format: int
    upgrading: bool


class GpuSettings(TypedDict):
    power_limit: str | None
    compute_mode: str | None
    cpu_governor: str | None
    disable_acs: bool
    sysfs: str


class Plan(TypedDict):
    node_name: str
    installing: bool
    # False in an image, whose copies load it in their first run.
    loads_driver: bool
    driver: Driver
    # What the playbook upgrade would move to, and whether it has to reboot the node for the module's options.
    wanted_driver: WantedDriver
    needs_reboot: bool
    loaded_version: str | None
    kernels: list[str]
    # Ubuntu's signed modules bring the kernel that they fit.
    brings_kernel: bool
    pin_to_modules: bool
    pin_file: Mapping[str, str]
    pinning_packages: list[str]
    driver_packages: list[str]
    # These get the exact version of the driver that runs.
    companions: list[str]
    fabric_packages: list[str]
    dcgm_packages: list[str]
    has_dcgm: bool
    packages: list[str]
    holds: list[str]
    # Files that record what Railyard installed or held, and so may stop or release.
    marks: list[File]
    releases_kernel: bool
    runs_imex: bool
    nvlink_domain: str | None
    services: list[Service]
    gpudirect: str
    modules: list[str]
    modprobe_lines: list[str]
    settings: GpuSettings


class ClusterPlan(TypedDict):
    # The addresses of each domain's nodes.
    nvlink_domains: dict[str, list[str]]


def plan_host(context: HostContext) -> Plan | None:
    if (stack := context.ask(gpu_stack.choose)) is None:
        return None
    host, settings = context.host, context.host.settings
    situation, driver, managed = stack.situation, stack.driver, stack.is_managed
    gpudirect = _gpudirect(context, stack)
    _check(context, stack)
    gpu_advice.warn_of_pending_driver(context, stack)
    gpu_advice.warn_of_hardware(context, stack)
    gpu_advice.warn_of_pcie(context)
    version, kernels = _version_to_install(host), gpu_stack.kernels(host)
    runs_nvlsm = managed and situation.has_nvlink5
    runs_imex = managed and any(gpu.imex for gpu in situation.gpus) and bool(settings["nvidia_nvlink_domain"])
    dcgm = names.dcgm_packages(driver) if settings["nvidia_dcgm"] and stack.cuda.origin == "nvidia" else []
    fabric = ["nvlsm", "infiniband-diags"] if runs_nvlsm else []
    modules = {"ib_umad": runs_nvlsm, "nvidia_peermem": gpudirect == "peermem"}
    return Plan(
        node_name=context.name,
        installing=gpu_stack.awaits_driver(host),
        loads_driver=not context.inputs.for_image,
        driver=Driver(
            format=RECORD_FORMAT,
            origin=driver.origin,
            branch=driver.branch,
            modules=driver.modules,
            version=version,
            upgrading=gpu_stack.is_upgrading(host),
        ),
        wanted_driver=WantedDriver(
            origin=stack.wanted_driver.origin,
            branch=stack.wanted_driver.branch,
            modules=stack.wanted_driver.modules,
            version=settings["nvidia_driver_version"],
        ),
        needs_reboot=settings["nvidia_user_counters"] and host.stack["counters_restricted"],
        loaded_version=host.machine["driver_version"],
        kernels=kernels,
        brings_kernel=bool(managed and situation.needs_signed and situation.kernel_flavour),
        # Debian's security archive can have newer libraries than it has modules.
        pin_to_modules=(situation.os, driver.origin, version) == ("debian", "distribution", None),
        pin_file=names.driver_pin(version),
        pinning_packages=names.pinning_packages(driver),
        driver_packages=names.driver_packages(situation, driver, kernels) if managed else [],
        companions=names.companion_packages(situation, driver, host.machine["architecture"]) if managed else [],
        fabric_packages=fabric,
        dcgm_packages=dcgm,
        has_dcgm=bool(dcgm) or _has_usable_dcgm(host),
        packages=fabric + dcgm + (["pciutils"] if settings["nvidia_disable_acs"] else []),
        holds=["nvlsm", *KERNEL_HOLDS] if settings["nvidia_hold_kernel"] else ["nvlsm"],
        marks=_marks(host, bool(dcgm), runs_imex),
        releases_kernel=ownership.is_ours(host, KERNEL_HOLD_MARK) and not settings["nvidia_hold_kernel"],
        runs_imex=runs_imex,
        nvlink_domain=settings["nvidia_nvlink_domain"],
        services=_services(host, stack, bool(dcgm), runs_imex),
        gpudirect=gpudirect,
        modules=[name for name, wanted in modules.items() if wanted],
        modprobe_lines=_modprobe_lines(host, stack),
        settings=_gpu_settings(host),
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    domains: dict[str, list[str]] = {}
    for _, node in sorted(cluster.all_records.items()):
        if node["nvlink_domain"]:
            domains.setdefault(node["nvlink_domain"], []).append(node["address"])
    return ClusterPlan(nvlink_domains=domains)


def packages(context: HostContext) -> Iterator[Package]:
    if (plan := context.ask(plan_host)) is None:
        return
    has_source = plan["dcgm_packages"] and apt_sources.has_nvidia_source(context.host)
    for name in plan["dcgm_packages"]:
        size = DCGM_MIB if name.startswith("datacenter-gpu-manager-4-cuda") else 0
        yield Package(name, "with_components" if has_source else "later", size)
    if not plan["installing"]:
        return
    driver = plan["driver"]
    if plan["pinning_packages"] and apt_sources.has_nvidia_source(context.host) and not driver["upgrading"]:
        yield from map(Package, plan["pinning_packages"])
    # Any other driver resolves properly only under a pin that the run writes first.
    needs_no_pin = driver["origin"] == "distribution" and not (plan["pin_to_modules"] or driver["version"])
    for name in plan["driver_packages"]:
        if name.startswith("linux-headers-"):
            yield Package(name)
        else:
            size = DRIVER_MIB if name == plan["driver_packages"][0] else 0
            yield Package(name, "with_components" if needs_no_pin else "later", size)


def check_values(settings: Settings) -> list[Finding]:
    if not DRIVER_VERSION.fits(settings["nvidia_driver_version"] or ""):
        settings["nvidia_driver_version"] = None
    return []


def _check(context: HostContext, stack: GpuStack) -> None:
    host, branch = context.host, stack.driver.branch
    if "datacenter-gpu-manager" in host.stack["packages"] and branch > tables.DCGM_3_LAST_BRANCH:
        raise Refusal(f"Its DCGM 3 fails on driver {branch}. Remove the package datacenter-gpu-manager.")
    if host.settings["nvidia_disable_acs"] and host.machine["virtual"] and not context.inputs.for_image:
        raise Refusal("It is a virtual machine, which needs ACS. Remove nvidia_disable_acs.")
    if not context.inputs.alone or context.inputs.for_image:
        return
    if host.settings["nvidia_nvlink_domain"]:
        raise Refusal("Only a cluster keeps the list of an NVLink domain's nodes. Remove nvidia_nvlink_domain.")
    # In a cluster, this is a fault of the node, for which it is drained.
    if host.driver_error and not gpu_stack.awaits_driver(host):
        raise Refusal(f"NVIDIA's driver does not answer: {host.driver_error}. Install or repair the driver.")


def _gpudirect(context: HostContext, stack: GpuStack) -> str:
    rdma_stack = context.ask(rdma.plan_host)["stack"]
    gpudirect = rdma.choose_gpudirect(context.host, rdma_stack, stack.driver.modules)
    if gpudirect == "none" and rdma_stack != "none" and context.host.settings["rdma_gpudirect"] == "auto":
        context.warn("It will have no GPUDirect RDMA", "Use the open modules, or rdma_stack: doca.")
    return gpudirect


def _version_to_install(host: Host) -> str | None:
    """While the playbook upgrade works, its choice outranks the variable, because it may be going back."""
    earlier = host.stack["driver_choice"]
    return earlier["version"] if earlier and gpu_stack.is_upgrading(host) else host.settings["nvidia_driver_version"]


def _has_usable_dcgm(host: Host) -> bool:
    """An image's own DCGM 4, with the repository that its exporter comes from."""
    is_installed = any(name.startswith("datacenter-gpu-manager-4") for name in host.stack["packages"])
    return bool(host.settings["nvidia_dcgm"]) and is_installed and apt_sources.has_cuda_repository(host)


def _marks(host: Host, installs_dcgm: bool, runs_imex: bool) -> list[File]:
    marks = ownership.marks(host, [DCGM_SERVICE_PACKAGE]) if installs_dcgm else []
    if runs_imex:
        marks.append(ownership.mark("nvidia-imex"))
    if host.settings["nvidia_hold_kernel"] and not ownership.is_ours(host, KERNEL_HOLD_MARK):
        marks.append(ownership.mark(KERNEL_HOLD_MARK))
    return marks


def _services(host: Host, stack: GpuStack, installs_dcgm: bool, runs_imex: bool) -> list[Service]:
    runs = {
        "nvidia-persistenced": stack.is_managed,
        "nvidia-fabricmanager": stack.is_managed and (stack.situation.has_nvswitch or stack.situation.has_nvlink5),
        "nvidia-imex": runs_imex,
        "nvidia-dcgm": installs_dcgm,
    }
    wanted = {DCGM_SERVICE_PACKAGE: host.settings["nvidia_dcgm"], "nvidia-imex": runs_imex}
    return [
        *(Service(name=name, watch=[IMEX_PEERS] if name == "nvidia-imex" else []) for name in runs if runs[name]),
        *ownership.to_stop(host, (package for package in wanted if not wanted[package])),
    ]


def _modprobe_lines(host: Host, stack: GpuStack) -> list[str]:
    lines = list(NO_NOUVEAU) if stack.is_managed else []
    if host.settings["nvidia_user_counters"]:
        lines.append("options nvidia NVreg_RestrictProfilingToAdminUsers=0")
    if stack.is_managed and any(gpu.imex for gpu in stack.situation.gpus):
        lines.append("options nvidia NVreg_CreateImexChannel0=1")
    return lines


def _gpu_settings(host: Host) -> GpuSettings:
    limit = host.settings["nvidia_power_limit"]
    return {
        "power_limit": limit and limit.upper().replace(" ", "").removesuffix("W"),
        "compute_mode": host.settings["nvidia_compute_mode"],
        "cpu_governor": host.settings["nvidia_cpu_governor"],
        "disable_acs": host.settings["nvidia_disable_acs"],
        "sysfs": host.settings["preflight_sysfs"],
    }


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    works_alone=True,
    packages=packages,
    shapes={
        "nvidia_driver_version": DRIVER_VERSION,
        "nvidia_cpu_governor": LABEL,
        "nvidia_gpu_models.device_id": Shape(
            r"(0x)?[0-9A-Fa-f]{4}", "Give the four digits after 10de: in `lspci -nn`."
        ),
        "nvidia_gpu_models.type": Shape(r"[a-z][a-z0-9_]{0,39}", "Use lower-case letters, digits and underscores."),
        "nvidia_kernel": Shape(r"\d[\w.+-]+", "Write it as `uname -r` prints it."),
        "nvidia_keyring_sha256": SHA256,
        "nvidia_nvlink_domain": LABEL,
        "nvidia_power_limit": Shape(r"[1-9]\d{1,3} ?[Ww%]?", "Write whole watts, such as 600, or a share such as 90%."),
        "nvidia_repository_url": URL,
    },
    check_values=check_values,
    idle_results=("nvidia_configured",),
)
