"""A Lustre client's packages, networks and tuning."""

from __future__ import annotations

import re
from typing import TypedDict

from ...module_utils.errors import Refusal
from ...module_utils.topology import pairing
from ..planning import apt_sources, gpu_stack, mounts, node_network
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.entries import File
from ..planning.inputs import Host
from ..planning.shapes import Shape

TUNING = {
    "osc.*OST*.max_rpcs_in_flight": 32,
    "mdc.*.max_rpcs_in_flight": 64,
    "mdc.*.max_mod_rpcs_in_flight": 50,
    "llite.*.statahead_max": 512,
}
LIMITED_BY_SERVER = ("mdc.*.max_mod_rpcs_in_flight",)


class Plan(TypedDict):
    node_name: str
    repository_files: list[File]
    packages: list[str]
    networks: str
    # The mounts' units, after which the client is tuned.
    units: list[str]
    tuning: list[str]
    # A server refuses more than its own limit, which is 8 unless it was tuned. The client then keeps its value.
    may_fail: list[str]


def plan_host(context: HostContext) -> Plan | None:
    host, settings = context.host, context.host.settings
    if not (own := context.ask(mounts.decide).managed_of_type("lustre")):
        return None
    tuning = [
        f"{name}={value}" for name, value in (TUNING | settings["lustre_parameters"]).items() if value is not None
    ]
    if bad := next((pair for pair in tuning if not re.fullmatch(r"[\w.*-]+=[\w.+-]+", pair, re.ASCII)), None):
        raise Refusal(f"lustre_parameters cannot hold {bad!r}. Write it like osc.*.max_dirty_mb: 512.")
    networks = settings["lustre_networks"] or _networks(host, context.address, [mount["source"] for mount in own])
    if not networks and (node_network.is_known(context) or context.inputs.alone) and not context.inputs.for_image:
        raise Refusal("Lustre is on o2ib, and it has no IPoIB interface. Set rdma_ipoib_networks.")
    sources = apt_sources.Sources(context)
    if settings["lustre_repository"]:
        sources.add_own("lustre", "lustre_repository")
    return Plan(
        node_name=context.name,
        repository_files=sources.files,
        packages=_package_names(host),
        networks=networks,
        units=[mounts.unit_name(mount["path"]) for mount in own],
        tuning=tuning,
        may_fail=[f"{name}={TUNING[name]}" for name in LIMITED_BY_SERVER if name not in settings["lustre_parameters"]],
    )


def packages(context: HostContext) -> list[Package]:
    if not context.ask(mounts.decide).managed_of_type("lustre"):
        return []
    has_source = apt_sources.has_own(context.host, context.host.settings["lustre_repository"])
    return [Package(name, "now" if has_source else "later") for name in _package_names(context.host)]


def _package_names(host: Host) -> list[str]:
    # For a newer kernel that is waiting for a reboot as well: apt then refuses a kernel that has no client.
    kernels, kind = gpu_stack.kernels(host), host.settings["lustre_modules"]
    modules = {
        "dkms": ["lustre-client-modules-dkms", *(f"linux-headers-{kernel}" for kernel in kernels)],
        "prebuilt": [f"lustre-client-modules-{kernel}" for kernel in kernels],
    }
    return ["lustre-client-utils", *modules[kind]] if kind in modules else []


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


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    packages=packages,
    shapes={
        "lustre_networks": Shape(
            r"[a-z0-9]+\([\w.,-]+\)(,[a-z0-9]+\([\w.,-]+\))*", "Write it like o2ib0(ib0),tcp0(eth0)."
        )
    },
    check_values=lambda settings: apt_sources.check_own("lustre_repository", settings["lustre_repository"]),
    idle_results=("lustre_installed",),
)
