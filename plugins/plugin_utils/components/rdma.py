"""A host's RDMA stack, and how its GPUs reach the adapters."""

from __future__ import annotations

import hashlib
import re
from typing import TypedDict

from ...module_utils.errors import Refusal
from ...module_utils.hardware.catalog import MELLANOX
from ...module_utils.records import RDMA_NAMING_RULE
from ...module_utils.text import HEADER
from ...module_utils.versions.packages import INBOX_RDMA
from ..planning import apt_sources, node_network, ownership
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.entries import Command, Download, File, Service, as_lines
from ..planning.gpu_stack import kernels
from ..planning.inputs import Host, Inputs
from ..planning.shapes import LABEL, SHA256, URL, drop_bad_networks

DOCA_MIB = 2048
# As rdma-core's rule makes them: the protocol, then the firmware's index, the slot or the PCI address.
SLOT_NAME = re.compile(r"(ib|roce|rdma|iw|opa)[oPps]\d")
KERNEL_NAME = re.compile(r"(mlx[45](_bond)?|efa|bnxt_re|irdma|hfi1)_?\d+")
KEEP_KERNEL_NAMES = f'{HEADER}ACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_KERNEL"\n'
START_AT_BOOT: Command = {
    "run": ["systemctl", "enable", "openibd"],
    "unless": ["systemctl", "is-enabled", "--quiet", "openibd"],
}
# What the next boot would do, before any name is written down.
RENAME_NOW: Command = {
    "run": ["udevadm", "trigger", "--settle", "--action=add", "--subsystem-match=infiniband"],
    "unless": ["sh", "-c", "! ls /sys/class/infiniband | grep -q '^mlx[45]_[0-9]'"],
}


class Plan(TypedDict):
    node_name: str
    # inbox, doca, existing or none.
    stack: str
    # What must be there before anything is installed: DOCA's repository, and the rule that keeps the adapters' names.
    downloads: list[Download]
    first_files: list[File]
    packages: list[str]
    # The kernel modules to load at boot, and those to load in this run.
    modules: list[str]
    modules_now: list[str]
    files: list[File]
    commands: list[Command]
    services: list[Service]
    needs_reboot: bool


def plan_host(context: HostContext) -> Plan:
    host, inputs = context.host, context.inputs
    stack, sources = _stack(host), apt_sources.Sources(context)
    names, commands = [], []
    if stack == "inbox":
        names = INBOX_RDMA + _extra_modules(host)
    elif stack == "doca":
        names, commands = ["doca-ofed", *(f"linux-headers-{kernel}" for kernel in kernels(host))], [START_AT_BOOT]
        _add_doca(sources)
    wanted = {
        "opensm": host.settings["rdma_opensm"],
        "lldpd": host.is_compute_node and inputs.settings["slurm_topology"] == "lldp",
    }
    daemons = [name for name in wanted if wanted[name]]
    opensm_files = _opensm_files(context) if wanted["opensm"] else []
    watched = {"opensm": [file["path"] for file in opensm_files]}
    names_by_slot = _follows_slot_names(host, inputs)
    if names_by_slot and names:
        commands.append(RENAME_NOW)
    if opensm_files:
        commands += map(_stop_opensm_on, _ports(host, manage_nvlink=True))
    modules = _modules(host, stack)
    # Swapping the adapters' driver in a running system could cut the connection that Ansible uses.
    needs_reboot = stack == "doca" and not host.stack["ofed_loaded"]
    naming_rule = [] if names_by_slot else _naming_rule(host, stack)
    return Plan(
        node_name=context.name,
        stack=stack,
        downloads=sources.downloads,
        first_files=[*sources.files, *ownership.marks(host, daemons), *naming_rule],
        packages=names + daemons,
        modules=modules,
        modules_now=[] if needs_reboot else modules + _awaited_drivers(host, stack),
        files=[{"path": "/etc/modules-load.d/railyard-rdma.conf", "content": as_lines(modules)}, *opensm_files],
        commands=commands,
        services=[
            *(Service(name=name, optional=True, watch=watched.get(name, [])) for name in daemons),
            *ownership.to_stop(host, (name for name in wanted if not wanted[name])),
        ],
        needs_reboot=needs_reboot,
    )


def packages(context: HostContext) -> list[Package]:
    names = context.ask(plan_host)["packages"]
    return [Package(name, "later", DOCA_MIB) if name == "doca-ofed" else Package(name) for name in names]


def _add_doca(sources: apt_sources.Sources) -> None:
    host = sources.context.host
    settings, machine = host.settings, host.machine
    if not settings["rdma_doca_version"]:
        raise Refusal("rdma_stack is doca, but names no release. Set rdma_doca_version.")
    release = f"{settings['rdma_doca_url'].rstrip('/')}/{settings['rdma_doca_version']}"
    url = f"{release}/{machine['os']}{machine['os_version']}/{apt_sources.architectures(host)[1]}"
    if sources.yields_to_host("doca", url):
        return
    # Each release has its key beside it. The one at the top of the site is retired.
    key_url = settings["rdma_doca_key_url"] or f"{url}/doca_keyring.gpg"
    # A file is fetched only once, so its name follows its address. apt tells its format by the suffix.
    suffix = "gpg" if key_url.endswith(".gpg") else "asc"
    key = f"{apt_sources.KEYS}/railyard-doca-{hashlib.sha256(key_url.encode()).hexdigest()[:8]}.{suffix}"
    mirror = "rdma_doca_key_url" if settings["rdma_doca_key_url"] else "rdma_doca_url"
    sources.download(key_url, key, settings["rdma_doca_key_sha256"], "rdma_doca_key_sha256", mirror)
    sources.add("doca", url, "./", key, "rdma_doca_url")


def _awaited_drivers(host: Host, stack: str) -> list[str]:
    """Adapters that were found before their driver was installed do not load it by themselves."""
    nameless = any(adapter["vendor"] == MELLANOX and not adapter["rdma_name"] for adapter in host.machine["adapters"])
    return ["mlx5_ib"] if stack == "inbox" and _extra_modules(host) and nameless else []


def _stack(host: Host) -> str:
    stack = str(host.settings["rdma_stack"])
    has_mellanox = any(adapter["vendor"] == MELLANOX for adapter in host.machine["adapters"])
    if stack == "auto":
        has_ofed = any(name.startswith(("doca-ofed", "mlnx-ofed")) for name in host.stack["packages"])
        if has_ofed:
            return "existing"
        return "inbox" if has_mellanox else "none"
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


def _naming_rule(host: Host, stack: str) -> list[File]:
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
    stored = inputs.stored_nodes.values()
    is_known = any(node["inventory_name"] == host.inventory_name for node in stored)
    if is_known or host.stack.get("naming_rule", "nobody") != "nobody":
        return False
    names = [adapter["rdma_name"] for node in stored for adapter in node["machine"]["adapters"] if adapter["rdma_name"]]
    names = node_network.declared_adapters(host) or names
    return bool(names) and all(map(SLOT_NAME.match, names))


def _opensm_files(context: HostContext) -> list[File]:
    """By default OpenSM takes every port, also those that lead to the NVSwitches, whose manager is NVLSM."""
    if not any(adapter["manages_nvlink"] for adapter in context.host.machine["adapters"]):
        return []
    ports = " ".join(f"0x{guid}" for guid in _ports(context.host, manage_nvlink=False))
    if not ports:
        cause = "OpenSM stays off, as the ports of its InfiniBand fabric are not known yet"
        context.warn(cause, "Run site.yml again once its adapters have a driver.")
    return [{"path": "/etc/default/opensm", "content": f'{HEADER}PORTS="{ports or "NONE"}"\n'}]


def _stop_opensm_on(port: str) -> Command:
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
        if can_dmabuf:
            return "dmabuf"
        return "none" if stack == "inbox" else "peermem"
    if wanted == "dmabuf" and not can_dmabuf:
        raise Refusal("DMA-BUF needs the open modules and Linux 5.12. Use those, or peermem with rdma_stack: doca.")
    if wanted == "peermem" and stack == "inbox":
        raise Refusal("peermem does not load on the inbox RDMA stack. Set rdma_gpudirect: dmabuf, or rdma_stack: doca.")
    return str(wanted)


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    packages=packages,
    shapes={"rdma_doca_key_sha256": SHA256, "rdma_doca_key_url": URL, "rdma_doca_url": URL, "rdma_doca_version": LABEL},
    check_values=lambda settings: drop_bad_networks(settings, "rdma_ipoib_networks"),
    idle_results=("rdma_installed",),
    main_result="rdma_installed",
)
