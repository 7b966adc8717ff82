"""The lab's internal network: one namespace as the switch, one for each host, and a cable to the machine.

Podman's own networks will not do: even an internal one turns on IP forwarding for the whole machine.
Hosts have no default route, and the machine's firewall never sees their traffic with one another.
"""

from __future__ import annotations

import hashlib
import ipaddress
import json
from pathlib import Path

from railyard.errors import RailyardError
from railyard.lab import system
from railyard.lab.layout import Layout, address, gateway

ADDRESS_POOL = ipaddress.IPv4Network("10.213.0.0/16")
NAMESPACES = Path("/run/netns")


def free_subnet(routes: list[str]) -> str:
    """Returns the first /24 of the lab's pool that overlaps none of these routes."""
    taken = [ipaddress.IPv4Network(route, strict=False) for route in routes if route != "default"]
    # A VPN's catch-all routes leave no room anywhere, and a narrower route wins over them anyway.
    taken = [network for network in taken if network.prefixlen > 8]
    for subnet in ADDRESS_POOL.subnets(new_prefix=24):
        if not any(subnet.overlaps(network) for network in taken):
            return str(subnet)
    raise RailyardError(f"This machine routes all of {ADDRESS_POOL}, where the lab takes its addresses. Free a /24.")


def ensure_subnet(layout: Layout) -> str:
    """Returns the lab's subnet. The first call chooses one that neither the machine nor another lab uses."""
    path = layout.directory / "subnet"
    if not path.exists() or not path.read_text():
        routes = json.loads(system.run([system.find_program("ip"), "-json", "-4", "route"]))
        others = [other.read_text() for other in layout.directory.parent.glob("railyard-lab-*/subnet")]
        path.write_text(free_subnet([route["dst"] for route in routes] + list(filter(None, others))))
    return path.read_text()


def namespace_path(layout: Layout, host: str) -> Path:
    return NAMESPACES / f"{layout.prefix}.{host}"


def plug_in(layout: Layout, subnet: str, hosts: list[str]) -> None:
    """Connects the machine and `hosts` to the lab's switch, even after an interruption or a reboot."""
    switch, uplink = namespace_path(layout, "switch").name, _uplink(layout)
    cables = _ensure_namespace(switch)
    if "bridge0" not in cables:
        _ip(switch, "link add name bridge0 type bridge")
    if "machine" not in cables:
        _ip(None, f"link add name {uplink} type veth peer name machine netns {switch}")
    _ip(None, f"address replace {gateway(subnet)}/24 dev {uplink}", f"link set dev {uplink} up")
    for host in hosts:
        namespace = namespace_path(layout, host).name
        if "eth0" not in _ensure_namespace(namespace):
            _ip(switch, f"link add name {host} type veth peer name eth0 netns {namespace}")
        _ip(namespace, f"address replace {address(subnet, host)}/24 dev eth0", "link set eth0 up", "link set lo up")
    _ip(switch, "link set bridge0 up", *(f"link set dev {port} master bridge0 up" for port in ["machine", *hosts]))


def unplug(layout: Layout, host: str) -> None:
    """Disconnects a host, so that it is unreachable.

    Its namespace would otherwise still answer by refusing connections.
    """
    if namespace_path(layout, host).exists():
        _ip(namespace_path(layout, "switch").name, f"link set dev {host} down")


def remove_network(layout: Layout) -> None:
    commands = [f"netns delete {path.name}" for path in NAMESPACES.glob(f"{layout.prefix}.*")]
    if Path("/sys/class/net", _uplink(layout)).exists():
        commands.insert(0, f"link delete {_uplink(layout)}")
    if commands:
        _ip(None, *commands)


def _uplink(layout: Layout) -> str:
    # An interface's name has at most 15 characters.
    return f"railyard{hashlib.sha256(layout.name.encode()).hexdigest()[:7]}"


def _ensure_namespace(name: str) -> set[str]:
    """Creates the network namespace if it is missing, and returns the names of its interfaces."""
    if not (NAMESPACES / name).exists():
        _ip(None, f"netns add {name}")
    return {link["ifname"] for link in json.loads(system.run(system.as_root("ip", "-n", name, "-json", "link")))}


def _ip(namespace: str | None, *commands: str) -> None:
    scope = ["-n", namespace] if namespace else []
    system.run(system.as_root("ip", *scope, "-batch", "-"), "".join(f"{line}\n" for line in commands).encode())
