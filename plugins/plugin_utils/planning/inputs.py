"""What the planner is given."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...module_utils.errors import Finding
from ...module_utils.records import COMPUTE_GROUPS, Cluster, Machine, Node, StackStatus, Status, StorageStatus
from ...module_utils.slurm.access import SlurmAccess

Settings = dict[str, Any]


@dataclass
class Host:
    """A host in this run that answered. Its clock is ahead of the control machine's by a value in `clock_offset`."""

    inventory_name: str
    groups: list[str]
    connection_address: str
    remote_user: str | None
    settings: Settings
    machine: Machine
    status: Status
    stack: StackStatus
    storage: StorageStatus
    driver_error: str | None
    clock_offset: list[float]
    # The text of nccl_topology_file.
    topology_file: str | None
    # For enroot and pyxis: each package file's `src` on the control machine and `path` on the host.
    package_files: dict[str, list[dict[str, str]]]

    @property
    def runs_jobs(self) -> bool:
        return any(group in self.groups for group in COMPUTE_GROUPS)


@dataclass
class Memory:
    """What the first controller knows, whether or not it is in this run."""

    cluster: Cluster | None
    nodes: dict[str, Node]
    has_munge_key: bool
    munge_key_differs: bool
    status: Status
    clock_offset: list[float]
    restoring: bool = False
    access: SlurmAccess | None = None
    # What is wrong with cluster.json or the munge key, with the remedy.
    faults: list[str] = field(default_factory=list)
    # Hosts of the cluster whose records are missing or damaged.
    lost_records: list[str] = field(default_factory=list)
    rotating_key: bool = False


@dataclass
class Inputs:
    groups: dict[str, list[str]]
    settings: Settings
    hosts: list[Host]
    # Hosts in this run that gave no answer, with the reason.
    silent: dict[str, str]
    # None when there is no controller, or it could not be read.
    memory: Memory | None
    problems: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    # The plan is made twice: before the roles that load drivers, and after them.
    second_pass: bool = False
    check_mode: bool = False
    # The playbook remove_nodes is running, which needs no record of the nodes that it removes.
    removing: bool = False
    # What railyard.gpu.fabric returned, if it read anything.
    fabric_scan: dict[str, str] | None = None

    @property
    def drivers_are_final(self) -> bool:
        return self.second_pass and not self.check_mode

    @property
    def controller(self) -> str | None:
        return next(iter(self.groups.get("slurm_controller", [])), None)

    @property
    def standbys(self) -> list[str]:
        return self.groups.get("slurm_controller", [])[1:]

    @property
    def nfs_server(self) -> str | None:
        return next(iter(self.groups.get("nfs_server", [])), None)

    @property
    def monitor(self) -> str | None:
        return next(iter(self.groups.get("monitoring", [])), None)

    @property
    def nfs_exports(self) -> list[dict[str, Any]]:
        return list(self.settings["nfs_exports"]) if self.nfs_server else []

    @cached_property
    def compute_count(self) -> int:
        return len({name for group in COMPUTE_GROUPS for name in self.groups.get(group, [])})

    def is_login(self, host: Host) -> bool:
        return "slurm_login" in host.groups or (
            "slurm_controller" in host.groups and not self.groups.get("slurm_login")
        )
