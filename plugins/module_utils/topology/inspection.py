"""Verdicts on saved topology files, for `railyard inspect`."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Refusal
from ..text import encoding_of
from ..verdicts import LEVELS
from . import ibnetdiscover, nccl_xml, tree

# Lines that the parser does not read: ibnetdiscover's own error messages, and the layout that -p prints.
_UNREAD = re.compile(r"^(?:ibwarn: |ibpanic: |ibnetdiscover: |\S+\.c:\d+; |(?:CA|SW) +\d+ +\d+ 0x).*", re.MULTILINE)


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
    """Judges the saved output of ibnetdiscover.

    Several scans in one file are judged separately, because one would hide the gaps in another. The verdict and the
    counts are those of the worst scan.
    """
    scans = [_inspect_scan(scan) for scan in ibnetdiscover.split_scans(data.decode(encoding_of(data), "replace"))]
    if len(scans) == 1:
        return scans[0]
    findings = [f"scan {number}: {finding}" for number, scan in enumerate(scans, 1) for finding in scan["findings"]]
    return max(scans, key=lambda scan: LEVELS.index(scan["verdict"])) | {"findings": findings}


def _inspect_scan(text: str) -> dict[str, Any]:
    try:
        fabric = ibnetdiscover.parse(text)
    except Refusal as error:
        return {"verdict": "unknown", "findings": [str(error)], "hosts": 0, "leaf_switches": 0}
    leaves = fabric.leaves_by_host()
    oddities = tree.place(leaves, fabric.switch_links).oddities
    findings = [f"{host} is cabled unlike its peers: it has {how}" for host, how in sorted(oddities.items())]
    if nameless := len(fabric.adapter_switches) - len(fabric.adapter_hosts):
        findings.append(f"{nameless} adapters have no host name in their description, and are left out")
    findings += ibnetdiscover.slow_links(text)
    if unread := _UNREAD.search(text):
        findings.append(f"a part of the fabric may be missing, since the file also holds: {unread[0].strip()[:160]}")
    if fabric.undescribed:
        findings.insert(0, f"the file is incomplete: {len(fabric.undescribed)} linked devices have no record")
    return {
        "verdict": "unknown" if fabric.undescribed else "warn" if findings else "pass",
        "findings": findings,
        "hosts": len(leaves),
        "leaf_switches": len(set().union(*fabric.adapter_switches.values())),
    }
