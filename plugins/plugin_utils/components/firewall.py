"""What a host's firewall lets in."""

from __future__ import annotations

import ipaddress
from typing import TypedDict

from ...module_utils.errors import Refusal
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.shapes import drop_bad_networks


class Plan(TypedDict):
    # MPI, NCCL and srun choose their ports, so the cluster's own networks are open as a whole.
    trusted_networks: list[str]
    open_ports: list[int]


def plan_host(context: HostContext) -> Plan | None:
    settings = context.host.settings
    if not settings["firewall_enabled"]:
        return None
    if not settings["railyard_network"]:
        raise Refusal("The firewall must know the cluster's network. Set railyard_network.")
    named = [settings["railyard_network"], *settings["rdma_ipoib_networks"], *settings["firewall_trusted_networks"]]
    networks = ipaddress.collapse_addresses(ipaddress.IPv4Network(each, strict=False) for each in named)
    return Plan(trusted_networks=list(map(str, networks)), open_ports=settings["firewall_open_ports"])


COMPONENT = Component(
    plan_host=plan_host,
    ranges={"firewall_open_ports": (1, 65535)},
    check_values=lambda settings: drop_bad_networks(settings, "firewall_trusted_networks"),
)
