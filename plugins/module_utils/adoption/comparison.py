"""The gate of an adoption: where the planned configuration would cost the foreign cluster a job."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

from ..errors import some_of
from ..records import Node
from ..slurm import hostlist, safety, syntax
from .conf_files import Keys, SlurmConf
from .foreign import Foreign

UNSET = {"AuthType": "auth/munge"}
KEPT_KEYS = ("ClusterName", "SelectTypeParameters", *safety.RESTART_KEYS)


def threats(
    foreign: Foreign, planned: SlurmConf, records: Mapping[str, Node], expected: Collection[str]
) -> Iterator[str]:
    """`expected` has the names of the inventory's compute nodes."""
    for key in KEPT_KEYS:
        before, after = (conf.value(key).lower() or UNSET.get(key, "") for conf in (foreign.conf, planned))
        if before != after:
            yield f"{key} would change from {before!r} to {after!r}. Keep it until the cluster is adopted."
    if (controller := planned.value("SlurmctldHost").partition("(")[0]) != foreign.controller:
        yield f"The controller would be called {controller}. Give it the name {foreign.controller} in the inventory."
    missing = foreign.nodes.keys() - planned.nodes.keys()
    if names := sorted(missing & foreign.busy):
        yield f"Jobs run on {some_of(names)}, which would leave the cluster. Make them part of this run."
    if names := sorted(missing.intersection(expected) - foreign.busy):
        yield f"{some_of(names)} cannot be taken over now. Mend them, or take them out of the inventory to drop them."
    staying = sorted(foreign.busy - missing)
    if names := [name for name in staying if not _has_same_resources(foreign, name, planned.nodes[name])]:
        yield f"Jobs run on {some_of(names)}, whose resources would change. Keep the slurm_node that adopt wrote."
    if names := [name for name in staying if _gpus_would_swap(foreign, name, records)]:
        cause = f"Slurm may renumber the GPUs of {some_of(names)}, and give a new job one that is in use"
        yield f"{cause}. Drain those nodes, and adopt once they are idle."
    for name in sorted({partition for job in foreign.jobs for partition in job.partitions}):
        if name not in planned.partitions:
            yield f"The partition {name} has jobs, and would be removed. List it in slurm_partitions."
        elif lost := sorted(
            foreign.busy.intersection(foreign.partitions.get(name, [])) - _members(foreign, planned, name)
        ):
            yield f"The partition {name} would lose {some_of(lost)}, where jobs run. Keep them in its groups."


def _members(foreign: Foreign, planned: SlurmConf, partition: str) -> set[str]:
    nodes = syntax.get(planned.partitions[partition], "Nodes")
    is_unchanged = nodes == syntax.get(foreign.conf.partitions.get(partition, {}), "Nodes")
    return set(foreign.partitions[partition] if is_unchanged else hostlist.expand(nodes))


def _has_same_resources(foreign: Foreign, name: str, planned: Keys) -> bool:
    live, declared = foreign.nodes[name], foreign.conf.nodes[name]
    layout = [
        "CoresPerSocket",
        "ThreadsPerCore",
        "RealMemory",
        *(["Sockets"] if syntax.get(planned, "Sockets") else []),
    ]
    as_declared = ("Gres", "CPUs", "Procs", "Boards", "SocketsPerBoard", "CoreSpecCount", "CpuSpecList", "MemSpecLimit")
    return all(syntax.get(planned, key) == live[key] for key in layout) and all(
        syntax.get(planned, key) == syntax.get(declared, key) for key in as_declared
    )


def _gpus_would_swap(foreign: Foreign, name: str, records: Mapping[str, Node]) -> bool:
    """Railyard lists GPUs by their device files. Autodetection goes by the bus, which can be another order."""
    if name not in foreign.with_gpus_in_use or name not in records:
        return False
    files = [found[1] for line in foreign.gres_lines if (found := re.search(r"File=(\S+)", line, re.IGNORECASE))]
    is_detected = not files or any(re.search(r"AutoDetect=(?!off)", line, re.IGNORECASE) for line in foreign.gres_lines)
    minors = [gpu["minor"] or 0 for gpu in sorted(records[name]["machine"]["gpus"], key=lambda gpu: gpu["bus_id"])]
    return is_detected and minors != sorted(minors)
