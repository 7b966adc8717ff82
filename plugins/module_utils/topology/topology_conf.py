"""Writes the lines of Slurm's topology.conf."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise


def tree_lines(paths: Mapping[str, list[str]]) -> list[str]:
    """Returns the lines of topology.conf for topology/tree, from each node's switches.

    Separate trees are joined under one root, because a job could not span them otherwise.
    """
    nodes = defaultdict(list)
    parents: dict[str, str] = {}
    for node, path in sorted(paths.items()):
        path = path or ["unplaced"]
        nodes[path[0]].append(node)
        for child, parent in pairwise(path):
            # Records of different ages may disagree. The first wins, and no switch becomes its own ancestor.
            if child in parents or child in _lineage(parent, parents):
                break
            parents[child] = parent
    children = defaultdict(list)
    for switch in sorted({*nodes, *parents, *parents.values()}):
        children[parents.get(switch)].append(switch)
    tops = children.pop(None, [])
    lines = []
    for switch, members in sorted(nodes.items()):
        # Slurm gives a switch either nodes or switches.
        leaf = f"{switch}-nodes" if switch in children else switch
        lines.append(f"SwitchName={leaf} Nodes={','.join(members)}")
        if leaf != switch:
            children[switch].append(leaf)
    lines += [f"SwitchName={switch} Switches={','.join(children[switch])}" for switch in sorted(filter(None, children))]
    if len(tops) > 1:
        lines.append(f"SwitchName=railyard-root Switches={','.join(tops)}")
    return lines


def block_lines(blocks: Mapping[str, str | None], with_sizes: bool = True) -> list[str]:
    """Returns the lines of topology.conf for topology/block, from each node's NVLink domain."""
    members = defaultdict(list)
    for node, block in sorted(blocks.items()):
        members[block or "unplaced"].append(node)
    lines = [f"BlockName={block} Nodes={','.join(nodes)}" for block, nodes in sorted(members.items())]
    if not with_sizes:
        return lines
    # Slurm ignores a block that is smaller than the base size.
    return [*lines, f"BlockSizes={min(map(len, members.values()))}"]


def _lineage(switch: str, parents: Mapping[str, str]) -> list[str]:
    """Returns the switch and all its ancestors."""
    lineage = [switch]
    while lineage[-1] in parents:
        lineage.append(parents[lineage[-1]])
    return lineage
