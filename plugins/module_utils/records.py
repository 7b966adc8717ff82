"""The shapes of the data that flows from discovery to the plan and into the controller's store."""

from __future__ import annotations

from typing import TypedDict

RECORD_FORMAT = 1
COMPUTE_GROUPS = ("gpu_nodes", "cpu_nodes")
REQUIRED_GROUPS = ("slurm_controller", "gpu_nodes")
GROUPS = (*REQUIRED_GROUPS, "slurm_login", "cpu_nodes", "nfs_server", "monitoring")


class PciDevice(TypedDict):
    bus_id: str
    vendor: str
    device_id: str
    numa_node: int
    pci_path: list[str]


class Gpu(PciDevice):
    minor: int | None
    uuid: str | None
    name: str | None


class Adapter(PciDevice):
    kind: str
    rdma_name: str | None


class Cpu(TypedDict):
    model: str
    sockets: int
    cores: int
    threads: int


class Machine(TypedDict):
    """What lasts from one run to the next."""

    machine_id: str
    os: str
    os_version: str
    kernel: str
    architecture: str
    cpu: Cpu
    memory_mib: int
    numa_cpus: dict[str, str]
    gpus: list[Gpu]
    nvswitches: int
    adapters: list[Adapter]
    driver_version: str | None


class Status(TypedDict):
    """What is true now, and is not stored."""

    hostname: str
    boot_id: str
    clock: float
    free_mib: dict[str, int]
    addresses: list[str]
    default_address: str | None
    user_ids: dict[str, list[int]]
    group_ids: dict[str, int]
    sudo_user: str | None
    time_daemon: str | None
    slurm_version: str | None
    slurm_is_schedmd: bool
    slurm_running: bool
    cluster_id: str | None


class Node(TypedDict):
    """One stored record. `definition` and `gres` are Slurm's lines; a host that runs no jobs has none."""

    format: int
    name: str
    inventory_name: str
    address: str
    groups: list[str]
    machine: Machine
    definition: dict[str, str]
    gres: list[dict[str, str]]


class Cluster(TypedDict):
    format: int
    id: str
    name: str
    user_ids: dict[str, list[int]]
    group_ids: dict[str, int]
