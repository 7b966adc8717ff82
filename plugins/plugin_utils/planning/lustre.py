"""A Lustre client's packages, networks and tuning."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.topology import pairing
from . import rdma
from .inputs import Host

NID = r"[A-Za-z0-9][\w.-]*@(?:tcp|o2ib)\d*"
SOURCE = rf"{NID}(?:[,:]{NID})*:/[\w-]{{1,8}}(?:/[\w./-]*)?"
TUNING = {
    "osc.*OST*.max_rpcs_in_flight": 32,
    "mdc.*.max_rpcs_in_flight": 64,
    "mdc.*.max_mod_rpcs_in_flight": 50,
    "llite.*.statahead_max": 512,
}
LIMITED_BY_SERVER = ("mdc.*.max_mod_rpcs_in_flight",)


def plan_lustre(host: Host, address: str, sources: list[str]) -> dict[str, Any]:
    settings, kernels = host.settings, rdma.kernels(host)
    # For a newer kernel that is waiting for a reboot as well: apt then refuses a kernel that has no client.
    modules = {
        "dkms": ["lustre-client-modules-dkms", *(f"linux-headers-{kernel}" for kernel in kernels)],
        "prebuilt": [f"lustre-client-modules-{kernel}" for kernel in kernels],
    }
    tuning = [
        f"{name}={value}" for name, value in (TUNING | settings["lustre_parameters"]).items() if value is not None
    ]
    if bad := next((pair for pair in tuning if not re.fullmatch(r"[\w.*-]+=[\w.+-]+", pair, re.ASCII)), None):
        raise Refusal(f"lustre_parameters cannot hold {bad!r}. Write it like osc.*.max_dirty_mb: 512.")
    return {
        # A server refuses more than its own limit, which is 8 unless it was tuned. The client then keeps its value.
        "may_fail": [
            f"{name}={TUNING[name]}" for name in LIMITED_BY_SERVER if name not in settings["lustre_parameters"]
        ],
        "packages": ["lustre-client-utils", *modules[settings["lustre_modules"]]]
        if settings["lustre_modules"] in modules
        else [],
        "networks": settings["lustre_networks"] or _networks(host, address, sources),
        "tuning": tuning,
    }


def _networks(host: Host, address: str, sources: list[str]) -> str:
    """A server may be named on several networks. The host joins those for which it has an interface."""
    infiniband = [
        adapter["interface"] for adapter in pairing.compute_adapters(host.machine) if adapter["kind"] == "infiniband"
    ]
    interfaces = {"tcp": host.status["addresses"][address], "o2ib": next(iter(infiniband), None)}
    named = sorted(
        {(kind, number or "0") for source in sources for kind, number in re.findall(r"@(tcp|o2ib)(\d*)", source)}
    )
    return ",".join(f"{kind}{number}({interfaces[kind]})" for kind, number in named if interfaces[kind])
