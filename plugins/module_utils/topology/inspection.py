"""Verdicts on saved topology files, for `railyard inspect`."""

from __future__ import annotations

from typing import Any

from ..errors import Refusal
from ..text import encoding_of
from . import ibnetdiscover, nccl_xml, tree


def inspect_nccl_topology(data: bytes) -> dict[str, Any]:
    if not data.strip():
        return {"verdict": "unknown", "findings": ["the file is empty"]}
    if b"<graphs" in data and b"<system" not in data:
        return {"verdict": "unknown", "findings": ["this is a graph file, for NCCL_GRAPH_FILE, and not a topology"]}
    try:
        findings = nccl_xml.warnings(nccl_xml.parse(data))
    except nccl_xml.Rejected as error:
        return {"verdict": "fail", "findings": [str(error)]}
    return {"verdict": "warn" if findings else "pass", "findings": findings}


def inspect_ibnetdiscover(data: bytes) -> dict[str, Any]:
    text = data.decode(encoding_of(data), errors="replace")
    try:
        fabric = ibnetdiscover.parse(text)
    except Refusal as error:
        return {"verdict": "unknown", "findings": [str(error)], "hosts": 0, "leaf_switches": 0}
    leaves = fabric.leaves_by_host()
    oddities = tree.place(leaves, fabric.switch_links).oddities
    findings = [f"{host} is cabled unlike its peers: it has {how}" for host, how in sorted(oddities.items())]
    if nameless := len(fabric.adapter_switches) - len(fabric.adapter_hosts):
        findings.append(f"{nameless} adapters have no host name in their description, and are left out")
    if fabric.undescribed:
        findings.insert(0, f"the file is incomplete: {len(fabric.undescribed)} linked devices have no record")
    return {
        "verdict": "unknown" if fabric.undescribed else "warn" if findings else "pass",
        "findings": findings,
        "hosts": len(leaves),
        "leaf_switches": len(set().union(*fabric.adapter_switches.values())),
    }
