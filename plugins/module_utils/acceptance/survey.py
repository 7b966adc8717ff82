"""What a node has to be tested with. It needs only a shell there, so it works on any Slurm cluster."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..health.ports import gbps_of

SCRIPT = """
for program; do command -v "$program" >/dev/null && echo "has $program"; done
grep -s '^NCCL_IB_HCA=' /etc/nccl.conf
for port in /sys/class/infiniband/*/ports/1; do
    device=${port%/ports/1}
    [ -e "$port/rate" ] && echo "port ${device##*/} $(cat "$port/link_layer" "$port/rate" | tr '\\n' ' ')"
done
true
"""


class Survey(NamedTuple):
    programs: frozenset[str]
    # The compute fabric's adapters in their order, with their rates in Gb/s.
    rails: dict[str, float]


def parse(text: str) -> Survey:
    """The compute fabric is what NCCL is told to use, else the fastest adapters, InfiniBand first."""
    ports = {name: (link, gbps_of(rate)) for name, link, rate in re.findall(r"^port (\S+) (\S+) (.*)", text, re.M)}
    if listed := re.search(r"^NCCL_IB_HCA==(\S+)", text, re.M):
        names = [name.partition(":")[0] for name in listed[1].split(",")]
    else:
        infiniband = [name for name, (link, _) in ports.items() if link == "InfiniBand"]
        fastest = max((gbps for _, gbps in ports.values()), default=0)
        names = [name for name in infiniband or ports if ports[name][1] == fastest] or infiniband
        names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    rails = {name: ports.get(name, ("", 0.0))[1] for name in names}
    return Survey(frozenset(re.findall(r"^has (.+)", text, re.M)), rails)
