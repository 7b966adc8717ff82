"""The pod network `routed`: a bridge on each node, and a route to each other node's pods."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from .. import programs
from ..disk import write_atomically
from . import places
from .api import Api, Object
from .settings import Member

# It marks Railyard's routes. No routing daemon is known to use this number.
PROTOCOL = "213"
TABLE = "railyard-pods"


def pod_networks(nodes: Sequence[Object]) -> dict[str, tuple[str, str]]:
    """Each node's range of pod addresses, and its own address."""
    return {
        node["metadata"]["name"]: (node["spec"]["podCIDR"], address["address"])
        for node in nodes
        for address in node["status"].get("addresses", [])
        if address["type"] == "InternalIP" and "podCIDR" in node["spec"]
    }


def bridge_conf(own_range: str, mtu: int) -> str:
    addresses = {"type": "host-local", "ranges": [[{"subnet": own_range}]]}
    bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "hairpinMode": True, "mtu": mtu}
    plugins = [bridge | {"ipam": addresses}, {"type": "portmap", "capabilities": {"portMappings": True}}]
    return json.dumps({"cniVersion": "1.0.0", "name": "railyard", "plugins": plugins}, indent=1) + "\n"


def follow(api: Api, member: Member) -> None:
    pods = member["pod_network"]
    hook = "type nat hook postrouting priority srcnat"
    masquerade = f"chain postrouting {{ {hook}; ip saddr {pods} ip daddr != {pods} masquerade; }}"
    programs.output_of(["nft", f"add table ip {TABLE}; delete table ip {TABLE}; table ip {TABLE} {{ {masquerade}; }}"])
    applied = None
    for nodes in api.follow("/api/v1/nodes"):
        if (networks := pod_networks(nodes)) != applied:
            _apply(networks, member["name"])
            applied = networks


def _apply(networks: Mapping[str, tuple[str, str]], own_name: str) -> None:
    listed = json.loads(programs.output_of(["ip", "-json", "route", "show", "protocol", PROTOCOL]))
    present = {route["dst"]: route["gateway"] for route in listed}
    wanted = dict(pair for name, pair in networks.items() if name != own_name)
    for pods in present.keys() - wanted.keys():
        programs.run(["ip", "route", "delete", pods])
    for pods, address in wanted.items() - present.items():
        outcome = programs.run(["ip", "route", "replace", pods, "via", address, "protocol", PROTOCOL])
        if outcome.status:
            print(f"No route to the pods of {address}, which must be on this link: {outcome.complaint}", flush=True)
    if own_name in networks:
        own_range, address = networks[own_name]
        links = json.loads(programs.output_of(["ip", "-json", "address", "show", "to", address]))
        mtu = next((link["mtu"] for link in links if "mtu" in link), 1500)
        write_atomically(places.CNI_CONF, bridge_conf(own_range, mtu).encode(), 0o644)
