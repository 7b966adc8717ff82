"""Warnings about a GPU node that are no reason to leave it out."""

from __future__ import annotations

from ...module_utils.hardware import catalog
from ...module_utils.versions import tables
from .context import HostContext
from .gpu_stack import GpuStack, describe


def warn_of_pending_driver(context: HostContext, stack: GpuStack) -> None:
    loaded, version = context.host.machine["driver_version"], context.host.settings["nvidia_driver_version"]
    if loaded and (stack.driver != stack.wanted_driver or version not in (None, loaded)):
        cause = f"It keeps driver {loaded}, and the change to {version or describe(stack.wanted_driver)} is pending"
        context.warn(cause, "Run the playbook upgrade." if stack.is_managed else "Change it in the host's image.")


def warn_of_hardware(context: HostContext, stack: GpuStack) -> None:
    host, settings = context.host, context.host.settings
    unknown = (gpu for gpu in host.machine["gpus"] if not catalog.known_model(gpu, settings["nvidia_gpu_models"]))
    for device_id in sorted({gpu["device_id"] for gpu in unknown}):
        context.warn(f"Railyard does not know the GPU 10de:{device_id}", "Describe it in nvidia_gpu_models.")
    if count := host.stack.get("mig_gpus"):
        cause = f"MIG is on for {count} of its GPUs, but Railyard does not offer MIG yet and gives Slurm whole GPUs"
        context.warn(cause, "Run `nvidia-smi -mig 0` there while it is idle.")
    if stack.is_managed and not tables.BRANCHES[stack.driver.branch].maintained:
        maintained = ", ".join(str(number) for number, row in tables.BRANCHES.items() if row.maintained)
        context.warn(f"NVIDIA no longer maintains driver {stack.driver.branch}", f"Prefer one of {maintained}.")
    if not stack.is_managed and host.stack["fabric_incomplete"]:
        context.warn("Its NVLink fabric is not up, so CUDA will fail", "Install and start its Fabric Manager.")
    if any(gpu.imex for gpu in stack.situation.gpus) and not settings["nvidia_nvlink_domain"]:
        context.warn("NVLink will not reach beyond this node", "Name its rack in nvidia_nvlink_domain.")
    if settings["nvidia_user_counters"] and host.stack["counters_restricted"]:
        fix = "Reboot it." if context.inputs.alone else "Run the playbook upgrade, which reboots it."
        context.warn("Users cannot read its GPU counters yet", fix)


def warn_of_pcie(context: HostContext) -> None:
    """A virtual machine needs ACS and the IOMMU, and Grace needs its SMMU, so those are not warned of."""
    host, pcie = context.host, context.host.stack.get("pcie")
    if not pcie or host.machine["virtual"]:
        return
    if pcie["acs_bridges"] and not host.settings["nvidia_disable_acs"]:
        cause = "ACS is on in its PCIe switches, which slows GPUDirect badly or hangs it"
        context.warn(cause, "Set nvidia_disable_acs: true, and boot it with iommu=pt or with the IOMMU off.")
    if pcie["iommu"] == "translating" and host.machine["architecture"] == "x86_64":
        cause = "Its IOMMU translates the GPUs' addresses, which slows GPUDirect or breaks it"
        context.warn(cause, "Add iommu=pt to its kernel's command line, and reboot it.")
