"""Google's GPUDirect-TCPXO on a GPU node."""

from __future__ import annotations

from typing import TypedDict

from ..planning import gpu_stack
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.inputs import Host
from ..planning.shapes import LABEL, URL, Shape

IMAGE = Shape(r"\w[\w./:@-]+", "Give the image's name and tag alone.")
SOURCES = ("tcpxo_transport_url", "tcpxo_module_url", "tcpxo_plugin_image", "tcpxo_rxdm_image")


class Plan(TypedDict):
    node_name: str
    transport_url: str
    module_url: str
    plugin_image: str
    rxdm_image: str
    # The first carries control traffic, and the others data.
    interfaces: list[str]
    packages: list[str]


def is_wanted(host: Host) -> bool:
    return bool(host.settings["tcpxo_enabled"]) and host.is_gpu_node and host.runs_jobs


def plan_host(context: HostContext) -> Plan | None:
    host, settings = context.host, context.host.settings
    if not is_wanted(host):
        return None
    context.fetches |= {settings[variable]: variable for variable in SOURCES}
    return Plan(
        node_name=context.name,
        transport_url=settings["tcpxo_transport_url"],
        module_url=settings["tcpxo_module_url"],
        plugin_image=settings["tcpxo_plugin_image"],
        rxdm_image=settings["tcpxo_rxdm_image"],
        interfaces=settings["tcpxo_interfaces"],
        packages=["dkms", "dmabuf-import-helper", *(f"linux-headers-{kernel}" for kernel in gpu_stack.kernels(host))],
    )


COMPONENT = Component(
    plan_host=plan_host,
    shapes={
        "tcpxo_plugin_image": IMAGE,
        "tcpxo_rxdm_image": IMAGE,
        "tcpxo_transport_url": URL,
        "tcpxo_module_url": URL,
        "tcpxo_interfaces": LABEL,
    },
    idle_results=("tcpxo_installed",),
)
