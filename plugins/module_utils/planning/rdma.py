"""A host's RDMA stack, and how its GPUs reach the adapters."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Refusal
from ..hardware.catalog import MELLANOX
from ..versions import packages
from .inputs import Host


def kernels(host: Host) -> list[str]:
    """Modules are built for the kernel that runs, and for a newer one that a reboot would start."""
    if host.settings["nvidia_kernel"]:
        return [host.settings["nvidia_kernel"]]
    return list(dict.fromkeys(filter(None, [host.machine["kernel"], host.stack["newest_kernel"]])))


def plan_rdma(host: Host, needs_lldp: bool) -> dict[str, Any]:
    settings, adapters = host.settings, host.machine["adapters"]
    stack = settings["rdma_stack"]
    if stack == "auto":
        has_ofed = any(name.startswith(("doca-ofed", "mlnx-ofed")) for name in host.stack["packages"])
        stack = "existing" if has_ofed else "inbox" if any(a["vendor"] == MELLANOX for a in adapters) else "none"
    elif stack == "doca" and not any(adapter["vendor"] == MELLANOX for adapter in adapters):
        stack = "none"
    headers = [f"linux-headers-{kernel}" for kernel in kernels(host)]
    names = {"inbox": packages.INBOX_RDMA, "doca": ["doca-ofed", *headers]}.get(stack, [])
    has_infiniband = any(adapter["kind"] == "infiniband" for adapter in adapters)
    modules = ["mlx_compat"] * (stack == "doca") + ["ib_uverbs", *["ib_umad"] * has_infiniband] * bool(names)
    daemons = ["opensm"] * settings["rdma_opensm"] + ["lldpd"] * needs_lldp
    return {
        "stack": stack,
        "packages": names + daemons,
        "modules": modules + ["ib_ipoib"] * (has_infiniband and bool(settings["rdma_ipoib_networks"])),
        "services": [{"name": name, "optional": True} for name in daemons],
        # Swapping the adapters' driver in a running system could cut the connection that Ansible uses.
        "needs_reboot": stack == "doca" and not host.stack["ofed_loaded"],
    }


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
