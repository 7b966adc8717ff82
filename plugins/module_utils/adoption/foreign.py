"""Reads a running Slurm that somebody else built, on its controller. It changes nothing."""

from __future__ import annotations

import re
import socket
from pathlib import Path
from typing import NamedTuple

from .. import programs
from ..errors import Refusal
from ..slurm import accounting, commands, hostlist, install, versions
from ..slurm.commands import Job
from ..slurm.database import Session
from . import conf_files
from .conf_files import Keys, SlurmConf

NODE_FACTS = ("NodeAddr", "NodeHostName", "CPUTot", "Sockets", "CoresPerSocket", "ThreadsPerCore", "RealMemory")


class Foreign(NamedTuple):
    release: versions.Release
    conf: SlurmConf
    cgroup: Keys
    # Without its password.
    dbd: Keys
    gres_lines: list[str]
    plugstack: list[str]
    other_files: list[str]
    # What slurmctld has in force: NODE_FACTS and the address for each node, and the nodes of each partition.
    nodes: dict[str, Keys]
    partitions: dict[str, list[str]]
    database: accounting.Database
    jobs: list[Job]
    busy: set[str]
    with_gpus_in_use: set[str]

    @property
    def name(self) -> str:
        return self.conf.value("ClusterName").lower()

    @property
    def controller(self) -> str:
        return (self.conf.value("SlurmctldHost") or self.conf.value("ControlMachine")).partition("(")[0]


def read() -> Foreign:
    if not commands.controller_answers():
        raise Refusal("No slurmctld answers here. Start Slurm, and put its controller into the group slurm_controller.")
    used = re.search(r"^SLURM_CONF += (\S+)", commands.ask(["scontrol", "show", "config"]), re.MULTILINE)
    if not used or Path(used[1]).parent != install.DIRECTORY:
        raise Refusal(f"Slurm's configuration is not in {install.DIRECTORY}. Move it there, and restart its daemons.")
    known = ("slurm.conf", "cgroup.conf", "slurmdbd.conf", "gres.conf", "plugstack.conf")
    slurm, cgroup, dbd, gres, plugstack = (list(conf_files.read_lines(install.DIRECTORY / name)) for name in known)
    conf = conf_files.parse(slurm)
    shown_nodes = commands.ask(["scontrol", "--all", "--future", "show", "nodes"])
    has_database = "slurmdbd" in conf.value("AccountingStorageType")
    return Foreign(
        release=versions.release_of(programs.output_of(["slurmctld", "-V"])) or (0, 0),
        conf=conf,
        cgroup=conf_files.keys_of(cgroup),
        dbd=conf_files.keys_of([line for line in dbd if not line.lower().startswith("storagepass")]),
        gres_lines=gres,
        plugstack=plugstack,
        other_files=sorted(path.name for path in install.DIRECTORY.iterdir() if path.name not in known),
        nodes={name: facts | {"address": _address(facts)} for name, facts in parse_nodes(shown_nodes).items()},
        partitions=parse_partitions(commands.ask(["scontrol", "--all", "show", "partitions"])),
        database=Session(conf.value("ClusterName").lower(), print).now
        if has_database
        else accounting.Database([], [], []),
        jobs=commands.jobs(),
        busy=commands.busy_nodes(),
        with_gpus_in_use={name for name, node in commands.parse_nodes(shown_nodes).items() if _may_use_gpus(node)},
    )


def parse_nodes(shown: str) -> dict[str, Keys]:
    # The first match counts, because a reason or a comment further down is anybody's text.
    return {
        block.split()[0]: {key: found[1] for key in NODE_FACTS if (found := re.search(rf"\s{key}=(\S+)", block))}
        for block in re.split(r"^NodeName=", shown, flags=re.MULTILINE)[1:]
    }


def parse_partitions(shown: str) -> dict[str, list[str]]:
    rows = re.findall(r"^PartitionName=(\S+).*?^ +Nodes=(\S*)", shown, re.MULTILINE | re.DOTALL)
    return {name: hostlist.expand(nodes.replace("(null)", "")) for name, nodes in rows}


def _may_use_gpus(node: commands.SlurmNode) -> bool:
    """Slurm shows a node's allocated GPUs only where it accounts for them."""
    return node.allocated_gpus > 0 if node.gpus else bool(node.states & {"MIXED", "ALLOCATED", "COMPLETING"})


def _address(facts: Keys) -> str:
    try:
        return socket.gethostbyname(facts["NodeAddr"])
    except OSError:
        return facts["NodeAddr"]
