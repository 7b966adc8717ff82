"""Finds nodes whose firmware is unlike their peers'. Each agent publishes a digest, and `status` compares them."""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from ..hardware.nvidia_smi import without_noise
from ..hardware.sysfs import read_text


def digest(nvidia_smi_xml: str, sysfs: Path) -> str:
    """Two digests with a slash between them: of the models of the server, GPUs and adapters, and of their firmware."""
    xml, adapters = without_noise(nvidia_smi_xml), list(sysfs.glob("class/infiniband/*"))
    models = [read_text(sysfs / "class/dmi/id/product_name"), *re.findall("<product_name>([^<]*)", xml)]
    versions = [read_text(sysfs / "class/dmi/id/bios_version"), *re.findall("<vbios_version>([^<]*)", xml)]
    models += [read_text(adapter / "board_id") for adapter in adapters]
    versions += [read_text(adapter / "fw_ver") for adapter in adapters]
    return "/".join(hashlib.sha256(repr(sorted(set(texts))).encode()).hexdigest()[:8] for texts in (models, versions))


def unlike_peers(digests: Mapping[str, tuple[str, str]]) -> list[str]:
    """The nodes that differ from the majority of their kind. Without a majority, nobody is the odd one."""
    by_kind: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for kind, versions in digests.values():
        by_kind[kind][versions] += 1
    usual = {
        kind: versions
        for kind, counts in by_kind.items()
        for versions, count in counts.items()
        if 2 * count > counts.total()
    }
    return [name for name, (kind, versions) in digests.items() if usual.get(kind, versions) != versions]
