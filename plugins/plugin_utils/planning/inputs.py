"""What the planner is given."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypedDict

from ...module_utils.errors import Finding
from ...module_utils.records import (
    COMPUTE_GROUPS,
    CONTROL_PLANE,
    KUBERNETES_NODES,
    Cluster,
    Machine,
    Node,
    StackStatus,
    Status,
    StorageStatus,
    StoredKubernetes,
    controller_group,
)
from ...module_utils.slurm.access import SlurmAccess

Settings = dict[str, Any]


class PackageFile(TypedDict):
    # On the control machine, and on the host.
    src: str
    path: str


@dataclass
class Host:
    """A host in this run that answered."""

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
    # The least and the most by which its clock can be ahead of the control machine's.
    clock_offset: list[float]
    # The text of nccl_topology_file.
    topology_file: str | None
    # The operator's own package files, for enroot and for pyxis.
    package_files: dict[str, list[PackageFile]]
    # The scheduler that it still has, though the inventory says otherwise. `groups` is then as it was.
    leaves: Literal["Slurm", "Kubernetes"] | None = None

    @property
    def runs_jobs(self) -> bool:
        """For Slurm."""
        return not self.runs_pods and any(group in self.groups for group in COMPUTE_GROUPS)

    @property
    def runs_pods(self) -> bool:
        return KUBERNETES_NODES in self.groups

    @property
    def is_compute_node(self) -> bool:
        return self.runs_jobs or self.runs_pods

    @property
    def is_in_kubernetes(self) -> bool:
        return self.runs_pods or CONTROL_PLANE in self.groups

    @property
    def is_gpu_node(self) -> bool:
        return "gpu_nodes" in self.groups


@dataclass
class StoredState:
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
    kubernetes: StoredKubernetes | None = None


@dataclass
class Inputs:
    groups: dict[str, list[str]]
    settings: Settings
    hosts: list[Host]
    # Hosts in this run that gave no answer, with the reason.
    unreachable: dict[str, str]
    # None when there is no controller, or it could not be read.
    stored: StoredState | None
    problems: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    # The plan is made twice: before the roles that load drivers, and after them.
    second_pass: bool = False
    check_mode: bool = False
    # Railyard's roles in this play, by their short names.
    roles: Collection[str] = ()
    # The hosts are in no cluster, and each is planned by itself.
    alone: bool = False
    # What railyard.gpu.fabric returned, if it read anything.
    fabric_scan: dict[str, str] | None = None

    @property
    def removing(self) -> bool:
        """The playbook remove_nodes is running, which needs no record of the nodes that it removes."""
        return "remove_nodes" in self.roles

    @property
    def for_image(self) -> bool:
        """The host is to be copied, so it gets software and nothing that belongs to one machine or one cluster."""
        return "image" in self.roles

    @property
    def stored_nodes(self) -> dict[str, Node]:
        return self.stored.nodes if self.stored else {}

    @property
    def drivers_are_final(self) -> bool:
        return self.second_pass and not self.check_mode

    @property
    def controller(self) -> str | None:
        """The first controller, which keeps the records. It is Slurm's, if there is Slurm."""
        return next(iter(self.groups.get(controller_group(self.groups), [])), None)

    @property
    def slurm_controller(self) -> str | None:
        return next(iter(self.groups.get("slurm_controller", [])), None)

    @property
    def control_plane(self) -> list[str]:
        return self.groups.get(CONTROL_PLANE, [])

    @cached_property
    def hosts_by_name(self) -> dict[str, Host]:
        return {host.inventory_name: host for host in self.hosts}

    @cached_property
    def records_by_host(self) -> dict[str, Node]:
        return {node["inventory_name"]: node for node in self.stored_nodes.values()}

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
