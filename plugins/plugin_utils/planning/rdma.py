"""A host's RDMA stack, and how its GPUs reach the adapters."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.errors import Finding, Refusal
from ...module_utils.hardware.catalog import MELLANOX
from ...module_utils.records import IPOIB_AT_BOOT, RDMA_NAMING_RULE
from ...module_utils.text import HEADER
from ...module_utils.versions import packages
from . import node_network, ownership
from .inputs import Host, Inputs

# As rdma-core's rule makes them: the protocol, then the firmware's index, the slot or the PCI address.
SLOT_NAME = re.compile(r"(ib|roce|rdma|iw|opa)[oPps]\d")
KERNEL_NAME = re.compile(r"(mlx[45](_bond)?|efa|bnxt_re|irdma|hfi1)_?\d+")
KEEP_KERNEL_NAMES = f'{HEADER}ACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_KERNEL"\n'
START_AT_BOOT = {"run": ["systemctl", "enable", "openibd"], "unless": ["systemctl", "is-enabled", "--quiet", "openibd"]}
# What the next boot would do, before any name is written down.
RENAME_NOW = {
    "run": ["udevadm", "trigger", "--settle", "--action=add", "--subsystem-match=infiniband"],
    "unless": ["sh", "-c", "! ls /sys/class/infiniband | grep -q '^mlx[45]_[0-9]'"],
}


def kernels(host: Host) -> list[str]:
    """Modules are built for the kernel that runs, and for a newer one that a reboot would start."""
    if host.settings["nvidia_kernel"]:
        return [host.settings["nvidia_kernel"]]
    return list(dict.fromkeys(filter(None, [host.machine["kernel"], host.stack["newest_kernel"]])))


def plan_rdma(host: Host, inputs: Inputs) -> dict[str, Any]:
    settings, adapters = host.settings, host.machine["adapters"]
    stack = _stack(host)
    names = []
    if stack == "inbox":
        names = packages.INBOX_RDMA + _extra_modules(host)
    elif stack == "doca":
        names = ["doca-ofed", *(f"linux-headers-{kernel}" for kernel in kernels(host))]
    modules = _modules(host, stack)
    wanted = {
        "opensm": settings["rdma_opensm"],
        "lldpd": host.runs_jobs and inputs.settings["slurm_topology"] == "lldp",
    }
    daemons = [name for name in wanted if wanted[name]]
    opensm_files = _opensm_files(host) if wanted["opensm"] else []
    watched = {"opensm": [file["path"] for file in opensm_files]}
    # Adapters that were found before their driver was installed do not load it by themselves.
    awaits_module = _extra_modules(host) and any(a["vendor"] == MELLANOX and not a["rdma_name"] for a in adapters)
    names_by_slot = _follows_slot_names(host, inputs)
    commands = [START_AT_BOOT] if stack == "doca" else []
    if names_by_slot and names:
        commands.append(RENAME_NOW)
    if opensm_files:
        commands += map(_stop_opensm_on, _ports(host, manage_nvlink=True))
    return {
        "stack": stack,
        "packages": names + daemons,
        "modules": modules,
        "modules_now": [*modules, "mlx5_ib"] if stack == "inbox" and awaits_module else modules,
        "first_files": ownership.marks(host, daemons) + ([] if names_by_slot else _naming_rule(host, stack)),
        "files": opensm_files,
        "commands": commands,
        "services": [
            *({"name": name, "optional": True, "watch": watched.get(name, [])} for name in daemons),
            *ownership.to_stop(host, (name for name in wanted if not wanted[name])),
        ],
        "removes_ipoib": not settings["rdma_ipoib_networks"] and IPOIB_AT_BOOT in host.stack.get("hooks", []),
        # Swapping the adapters' driver in a running system could cut the connection that Ansible uses.
        "needs_reboot": stack == "doca" and not host.stack["ofed_loaded"],
    }


def warnings(host: Host) -> list[Finding]:
    if host.settings["rdma_opensm"] and _opensm_files(host) and not _ports(host, manage_nvlink=False):
        cause = "OpenSM stays off, as the ports of its InfiniBand fabric are not known yet"
        return [Finding(host.inventory_name, cause, "Run site.yml again once its adapters have a driver.")]
    return []


def _stack(host: Host) -> str:
    stack = str(host.settings["rdma_stack"])
    has_mellanox = any(adapter["vendor"] == MELLANOX for adapter in host.machine["adapters"])
    if stack == "auto":
        has_ofed = any(name.startswith(("doca-ofed", "mlnx-ofed")) for name in host.stack["packages"])
        return "existing" if has_ofed else "inbox" if has_mellanox else "none"
    return "none" if stack == "doca" and not has_mellanox else stack


def _modules(host: Host, stack: str) -> list[str]:
    modules = {"doca": ["mlx_compat", "ib_uverbs"], "inbox": ["ib_uverbs"]}.get(stack, [])
    if any(adapter["kind"] == "infiniband" for adapter in host.machine["adapters"]):
        if modules:
            modules.append("ib_umad")
        if host.settings["rdma_ipoib_networks"]:
            modules.append("ib_ipoib")
    return modules


def _extra_modules(host: Host) -> list[str]:
    """Only where the drivers are missing: newer kernels have them in their main package, and no such package."""
    if host.machine["os"] != "ubuntu" or not host.stack.get("lacks_rdma_modules"):
        return []
    series = host.machine["kernel"].partition("-")[0]
    return [f"linux-modules-extra-{kernel}" for kernel in kernels(host) if kernel.partition("-")[0] == series]


def _naming_rule(host: Host, stack: str) -> list[dict[str, str]]:
    """rdma-core's rule would turn mlx5_0 into ibp24s0 at the next boot. Any other names stay as they are."""
    author = host.stack.get("naming_rule", "nobody")
    if stack == "none" or author == "foreign":
        return []
    names = [adapter["rdma_name"] for adapter in host.machine["adapters"] if adapter["rdma_name"]]
    has_kernel_names = all(map(KERNEL_NAME.fullmatch, names)) if names else "rdma-core" not in host.stack["packages"]
    return (
        [{"path": RDMA_NAMING_RULE, "content": KEEP_KERNEL_NAMES}] if author == "railyard" or has_kernel_names else []
    )


def _follows_slot_names(host: Host, inputs: Inputs) -> bool:
    """A new host takes names such as ibp24s0 where the rest of the cluster has them, or the variables use them."""
    stored = inputs.memory.nodes.values() if inputs.memory else []
    is_known = any(node["inventory_name"] == host.inventory_name for node in stored)
    if is_known or host.stack.get("naming_rule", "nobody") != "nobody":
        return False
    names = [adapter["rdma_name"] for node in stored for adapter in node["machine"]["adapters"] if adapter["rdma_name"]]
    names = node_network.declared_adapters(host) or names
    return bool(names) and all(map(SLOT_NAME.match, names))


def _opensm_files(host: Host) -> list[dict[str, str]]:
    """By default OpenSM takes every port, also those that lead to the NVSwitches, whose manager is NVLSM."""
    if not any(adapter["manages_nvlink"] for adapter in host.machine["adapters"]):
        return []
    ports = " ".join(f"0x{guid}" for guid in _ports(host, manage_nvlink=False)) or "NONE"
    return [{"path": "/etc/default/opensm", "content": f'{HEADER}PORTS="{ports}"\n'}]


def _stop_opensm_on(port: str) -> dict[str, list[str]]:
    """Restarting opensm.service would only restart an instance that already runs."""
    unit = f"opensm@0x{port}.service"
    return {"run": ["systemctl", "stop", unit], "unless": ["sh", "-c", '! systemctl is-active --quiet "$0"', unit]}


def _ports(host: Host, manage_nvlink: bool) -> list[str]:
    known = host.stack.get("port_guids", {})
    adapters = (
        each
        for each in host.machine["adapters"]
        if each["kind"] == "infiniband" and each["manages_nvlink"] == manage_nvlink
    )
    return [guid for adapter in adapters if (guid := known.get(adapter["bus_id"]) or adapter["guid"])]


def choose_gpudirect(host: Host, stack: str, driver_modules: str) -> str:
    wanted = host.settings["rdma_gpudirect"]
    if stack == "none":
        return "none"
    release = tuple(map(int, re.findall(r"\d+", kernels(host)[0])[:2]))
    can_dmabuf = driver_modules != "proprietary" and release >= (5, 12)
    if wanted == "auto":
        return "dmabuf" if can_dmabuf else "peermem" if stack != "inbox" else "none"
    if wanted == "dmabuf" and not can_dmabuf:
        raise Refusal("DMA-BUF needs the open modules and Linux 5.12. Use those, or peermem with rdma_stack: doca.")
    if wanted == "peermem" and stack == "inbox":
        raise Refusal("peermem does not load on the inbox RDMA stack. Set rdma_gpudirect: dmabuf, or rdma_stack: doca.")
    return str(wanted)
