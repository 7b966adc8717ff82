"""Turns the fabric's cabling into a tree of switches, and finds each host's path through it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

Switches = frozenset[str]


class Placement(NamedTuple):
    """`paths` lead from a host's leaf upwards. `oddities` says how a host is cabled unlike its peers."""

    paths: dict[str, list[str]]
    oddities: dict[str, str]


def place(
    leaves_by_host: Mapping[str, set[str]], switch_links: Mapping[str, set[str]], fully_cabled: Collection[str] = ()
) -> Placement:
    """Returns each host's path through the tree, and reports the hosts that are cabled unlike their peers.

    A set of leaf switches that hosts share counts as one switch; in a rail-optimised fabric, that set has one leaf of
    each rail. A host in `fully_cabled` has a leaf for each of its adapters, so if it has fewer leaves than its peers,
    it is a smaller model and is not reported.
    """
    cabling = {host: frozenset(leaves) for host, leaves in leaves_by_host.items() if leaves}
    counts = Counter(cabling.values())
    group_of_leaf: dict[str, Switches] = {}
    for leaves in sorted(counts, key=lambda leaves: (-counts[leaves], -len(leaves), sorted(leaves))):
        if group_of_leaf.keys().isdisjoint(leaves):
            group_of_leaf.update(dict.fromkeys(leaves, leaves))
    groups = set(group_of_leaf.values())
    above = _ancestors(groups, {leaf for leaves in counts for leaf in leaves}, switch_links)
    paths, oddities = {}, {}
    for host, leaves in cabling.items():
        overlaps = Counter(group_of_leaf[leaf] for leaf in sorted(leaves) if leaf in group_of_leaf)
        group = overlaps.most_common(1)[0][0]
        paths[host] = [_name(level, switches) for level, switches in enumerate([group, *above[group]])]
        if leaves != group and not (leaves < group and host in fully_cabled):
            parts = [("no link to", group - leaves), ("a link to", leaves - group)]
            oddities[host] = " and ".join(f"{words} switch {', '.join(sorted(ids))}" for words, ids in parts if ids)
    return Placement(paths, oddities)


def slurm_name(text: str) -> str:
    """Replaces the characters that Slurm does not allow in a switch's name."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", text)


def _name(level: int, switches: Switches) -> str:
    # From the lowest id, so that the name does not depend on which hosts were asked about.
    return f"{'leaf' if level == 0 else f'level{level}'}-{slurm_name(min(switches))}"


def _ancestors(
    groups: set[Switches], leaves: set[str], links: Mapping[str, set[str]]
) -> dict[Switches, list[Switches]]:
    """Returns the switches above each group of leaves, level by level.

    Groups that share an uplink get the same parent.
    """
    above: dict[Switches, list[Switches]] = {group: [] for group in groups}
    tops = {group: group for group in groups}
    seen = set(leaves)
    while len(set(tops.values())) > 1:
        uplinks = {
            top: frozenset(peer for switch in top for peer in links.get(switch, ())) - seen
            for top in set(tops.values())
        }
        parent_of = _merge_overlapping([switches for switches in uplinks.values() if switches])
        tops = {group: parent_of[min(uplinks[top])] for group, top in tops.items() if uplinks[top]}
        for group, parent in tops.items():
            above[group].append(parent)
        seen.update(parent_of)
    return above


def _merge_overlapping(sets: list[Switches]) -> dict[str, Switches]:
    merged: dict[str, Switches] = {}
    for switches in sets:
        union = switches.union(*{merged[switch] for switch in switches if switch in merged})
        merged.update(dict.fromkeys(union, union))
    return merged
