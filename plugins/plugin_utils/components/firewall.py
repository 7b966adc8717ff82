"""What a host's firewall lets in."""

from __future__ import annotations

import ipaddress
from typing import TypedDict

from ...module_utils.errors import Refusal
from ...module_utils.kubernetes import places
from ...module_utils.records import CONTROL_PLANE
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.kubernetes import checks
from ..planning.shapes import drop_bad_networks


class Plan(TypedDict):
    # MPI, NCCL and srun choose their ports, so the cluster's own networks are open as a whole.
    trusted_networks: list[str]
    open_ports: list[int]
    # Kubernetes forwards these past the usual rules, so they need one of their own.
    has_node_ports: bool


def plan_host(context: HostContext) -> Plan | None:
    settings = context.host.settings
    if not settings["firewall_enabled"]:
        return None
    if not settings["railyard_network"]:
        raise Refusal("The firewall must know the cluster's network. Set railyard_network.")
    named = [settings["railyard_network"], *settings["rdma_ipoib_networks"], *settings["firewall_trusted_networks"]]
    host, open_ports = context.host, settings["firewall_open_ports"]
    if host.is_in_kubernetes and checks.is_network(pods := context.inputs.settings["kubernetes_pod_network"]):
        named.append(pods)
    if CONTROL_PLANE in host.groups:
        open_ports = [*open_ports, places.API_PORT]  # For the operator's kubeconfig.
    networks = ipaddress.collapse_addresses(ipaddress.IPv4Network(each, strict=False) for each in named)
    return Plan(trusted_networks=list(map(str, networks)), open_ports=open_ports, has_node_ports=host.is_in_kubernetes)


COMPONENT = Component(
    plan_host=plan_host,
    ranges={"firewall_open_ports": (1, 65535)},
    check_values=lambda settings: drop_bad_networks(settings, "firewall_trusted_networks"),
)
