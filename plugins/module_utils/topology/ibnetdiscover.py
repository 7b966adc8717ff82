"""Reads the default output of ibnetdiscover."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from ..errors import Refusal

_NODE = re.compile(r'(Switch|Ca|Rt)\s+\d+\s+"([SHR]-[0-9a-f]{16})"(?:\s+#\s+"(.*)")?')
_LINK = re.compile(r'\[\d+\]\S*\s+"([SHR]-[0-9a-f]{16})"\[\d+\]')
# "gpu01 mlx5_0" or "gpu01 HCA-1". A card's factory description has more words.
_HOST_AND_CARD = re.compile(r"([A-Za-z0-9][\w.-]*) +[\w-]+")
_RATE = re.compile(r"\[(\d+)\].*\s(\d{1,2})x([A-Z]DR(?:10)?)\b")
LANE_GBPS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
PLACEHOLDER_NAMES = ("localhost", "ubuntu", "debian")


class Fabric(NamedTuple):
    """Which switches and adapters are linked. Each is identified by its GUID, as 16 hex digits."""

    switch_links: dict[str, set[str]]
    adapter_switches: dict[str, set[str]]
    adapter_hosts: dict[str, str]
    # Devices that a link leads to but that have no record, as in a cut-off file.
    undescribed: set[str]

    def leaves_by_host(self) -> dict[str, set[str]]:
        """Returns the switches that each host's adapters are plugged into."""
        leaves: dict[str, set[str]] = defaultdict(set)
        for adapter, host in self.adapter_hosts.items():
            leaves[host] |= self.adapter_switches[adapter]
        return dict(leaves)


def parse(text: str) -> Fabric:
    """Parses one scan, and refuses one that has no linked adapter.

    SHARP's aggregation nodes are left out, because they are part of a switch and would make every spine look like a
    leaf.
    """
    descriptions: dict[str, str] = {}
    links: dict[str, set[str]] = defaultdict(set)
    current = None
    for line in text.splitlines():
        if node := _NODE.match(line.strip()):
            current = node[2]
            descriptions[current] = node[3] or ""
        elif current and (link := _LINK.match(line.strip())):
            links[current].add(link[1])
            links[link[1]].add(current)

    def switches_of(node: str) -> set[str]:
        return {peer[2:] for peer in links.get(node, ()) if peer.startswith("S-")}

    adapters = {
        node: text
        for node, text in descriptions.items()
        if node.startswith("H-") and "Aggregation Node" not in text and switches_of(node)
    }
    if not adapters:
        raise Refusal("it shows no adapter that is linked to a switch. Give the output of ibnetdiscover without -p")
    return Fabric(
        switch_links={node[2:]: switches_of(node) for node in links if node.startswith("S-")},
        adapter_switches={node[2:]: switches_of(node) for node in adapters},
        adapter_hosts={node[2:]: host for node, text in adapters.items() if (host := _host_name(text))},
        undescribed={node for node in links if node not in descriptions},
    )


def split_scans(text: str) -> list[str]:
    """Splits a file that holds several scans. A new scan begins at a heading, or where a device is described again."""
    scans: list[list[str]] = [[]]
    described: set[str] = set()
    for line in text.splitlines():
        node = _NODE.match(line.strip())
        if described and ("# Topology file" in line or (node and node[2] in described)):
            scans.append([])
            described = set()
        if node:
            described.add(node[2])
        scans[-1].append(line)
    return ["\n".join(lines) for lines in scans]


def slow_links(text: str) -> list[str]:
    """Describes each link that is slower than most of its peers.

    Its peers are the links from the same switch to the same kind of device or, if there are none, all such links in the
    fabric.
    """
    links: dict[tuple[str, str], list[tuple[str, tuple[float, str]]]] = defaultdict(list)
    switch = None
    for line in map(str.strip, text.splitlines()):
        if node := _NODE.match(line):
            switch = (node[2], node[3] or node[2]) if node[1] == "Switch" else None
        elif switch and (link := _LINK.match(line)) and (rate := _RATE.match(line)) and rate[3] in LANE_GBPS:
            peer = re.findall(r'"([^"]*)"', line)[-1]
            if "Aggregation Node" not in peer:
                speed = (int(rate[2]) * LANE_GBPS[rate[3]], f"{rate[2]}x{rate[3]}")
                links[switch[0], link[1][0]].append((f"port {rate[1]} of {switch[1]}, to {peer},", speed))
    of_fabric: dict[str, Counter[tuple[float, str]]] = defaultdict(Counter)
    for (_, kind), own in links.items():
        of_fabric[kind].update(speed for _, speed in own)
    found = []
    for (_, kind), own in links.items():
        counts = Counter(speed for _, speed in own) if len(own) > 1 else of_fabric[kind]
        usual = max((count, speed) for speed, count in counts.items())[1]
        found += [
            f"{name} runs at {speed[1]}, and its peers at {usual[1]}" for name, speed in own if speed[0] < usual[0]
        ]
    return found


def _host_name(description: str) -> str | None:
    found = _HOST_AND_CARD.fullmatch(description.strip())
    name = found[1].partition(".")[0].lower() if found else None
    return None if name in PLACEHOLDER_NAMES else name
